# Adds mounts to a running sandbox. The arguments are the host pid of its PID 1, and the numbers of the system calls
# setns, mount and umount2. Standard input has three NUL-terminated fields for each mount: kind, path and hex content.
# The owner of a user namespace gets every capability on entering it, so this needs no privilege.
use strict;
my ($pid, $SETNS, $MOUNT, $UMOUNT) = map { $_ + 0 } @ARGV;
my ($RDONLY, $NOSUID, $NODEV, $NOEXEC, $REMOUNT, $BIND, $REC) = (1, 2, 4, 8, 32, 4096, 16384);
my ($NS_GET_USERNS, $MNT_DETACH, $ENOENT) = (0xb701, 2, 2);
my @fields = do { local $/; split /\0/, <STDIN>, -1 };

open my $namespace, '<', "/proc/$pid/ns/mnt" or die "open the mount namespace: $!\n";
my $owner = ioctl $namespace, $NS_GET_USERNS, 0 or die "get the user namespace: $!\n";
syscall($SETNS, $_, 0) == 0 or die "setns: $!\n" for $owner + 0, fileno $namespace;

sub mount_path {
  my ($source, $target, $type, $flags) = @_;
  return syscall($MOUNT, $source, $target, $type, $flags, 0) == 0;
}

# A remount must keep the flags that the host's mount has, and noexec is the only other one that can be set.
sub bind_read_only {
  my ($source, $target) = @_;
  my $flags = $REMOUNT | $BIND | $RDONLY | $NOSUID | $NODEV;
  return mount_path($source, $target, '', $BIND | $REC)
    && (mount_path('', $target, '', $flags) || mount_path('', $target, '', $flags | $NOEXEC));
}

# The host's copy is not visible here, so the content goes into a tmpfs that is attached only for the bind.
sub bind_content {
  my ($content, $target) = @_;
  my $directory = '/dev/pts';
  mount_path('tmpfs', $directory, 'tmpfs', 0) or die "mount a tmpfs: $!\n";
  open my $file, '>', "$directory/content" or die "create the copy of $target: $!\n";
  print $file $content and close $file or die "write the copy of $target: $!\n";
  my $is_mounted = bind_read_only("$directory/content", $target);
  { local $!; syscall($UMOUNT, $directory, $MNT_DETACH) }
  return $is_mounted;
}

while (@fields >= 3) {
  my ($kind, $path, $content) = splice @fields, 0, 3;
  my $is_mounted =
      $kind eq 'write' ? mount_path($path, $path, '', $BIND | $REC)
    : $kind eq 'read' ? bind_read_only($path, $path)
    : -d $path ? mount_path('tmpfs', $path, 'tmpfs', $RDONLY)
    : $kind eq 'replace' ? bind_content(pack('H*', $content), $path)
    : bind_read_only('/dev/null', $path);
  $is_mounted or $! == $ENOENT or die "mount $path: $!\n";
}
