# Resolves the caller's path arguments to descriptors, which stay open until the call ends.
use strict;
our (%SYSCALLS, $proc_fd, $caller_pid, @open_fds);
our ($AT_FDCWD, $O_PATH, $O_NOFOLLOW) = (-100, 010000000, 0 + $::config{noFollowFlag}[0]);
my ($ENOENT, $EBADF, $EFAULT, $ENAMETOOLONG, $PATH_MAX) = (2, 9, 14, 36, 4096);
my %OWN_ENTRIES = (stdin => 'fd/0', stdout => 'fd/1', stderr => 'fd/2');

sub open_at {
  my ($directory_fd, $path, $flags, $mode) = @_;
  push @open_fds, invoke_syscall('openat', $directory_fd, "$path", $flags, $mode // 0);
  return $open_fds[-1];
}

# Returns the target of a symlink, or undef with $! set.
sub read_link {
  my ($directory_fd, $path, $target) = (@_, "\0" x $PATH_MAX);
  my $length = syscall $SYSCALLS{readlinkat}, $directory_fd, "$path", $target, $PATH_MAX;
  return $length < 0 ? undef : substr $target, 0, $length;
}

sub get_host_path { read_link($proc_fd, "self/fd/$_[0]") // fail_call($!) }

# Returns the type of an entry as in a `struct dirent`, or 0 if it does not exist. An empty name is the descriptor itself.
sub get_type { ((get_status(@_))[0] // 0) >> 12 }

# Returns an entry's mode, inode number and birth time in nanoseconds, or nothing if it does not exist.
sub get_status {
  my ($directory_fd, $name, $stats) = (@_, "\0" x 256);
  return if syscall($SYSCALLS{statx}, $directory_fd, "$name", 0x1100, 0x903, $stats) < 0;
  my ($mode, $inode, $seconds, $nanoseconds) = unpack 'x28 S x2 Q x40 q L', $stats;
  return ($mode, $inode, $seconds * 1_000_000_000 + $nanoseconds);
}

sub read_caller_file {
  my $text = "\0" x 4096;
  return substr $text, 0, syscall $SYSCALLS{read}, open_at($proc_fd, "$caller_pid/$_[0]", 0), $text, length $text;
}

sub read_memory {
  my ($address, $length, $bytes) = (@_, "\0" x $_[1]);
  my $size = invoke_syscall('process_vm_readv', $caller_pid, pack('P Q', $bytes, $length), 1, pack('Q Q', $address, $length), 1, 0);
  return $size == $length ? $bytes : fail_call($EFAULT);
}

sub read_string {
  my ($address) = @_;
  for my $length (256, $PATH_MAX) {
    my $bytes = "\0" x $length;
    my $size = invoke_syscall('process_vm_readv', $caller_pid, pack('P Q', $bytes, $length), 1, pack('Q Q', $address, $length), 1, 0);
    my $end = index $bytes, "\0";
    return substr $bytes, 0, $end if $end >= 0 && $end < $size;
    fail_call($EFAULT) if $size < $length;
  }
  fail_call($ENAMETOOLONG);
}

# Returns a location: a descriptor, and a path that is relative to it. An empty path is the descriptor itself.
sub read_location {
  my ($caller_fd, $address, $may_be_empty) = @_;
  my $path = read_string($address);
  fail_call($ENOENT) if $path eq '' && !$may_be_empty;
  return to_location($AT_FDCWD, $path) if $path =~ m{^/};
  return [open_caller_fd($caller_fd), $path];
}

sub open_caller_fd {
  my $caller_fd = unpack 'l', pack 'L', $_[0];
  my $fd = eval { open_at($proc_fd, $caller_fd == $AT_FDCWD ? "$caller_pid/cwd" : "$caller_pid/fd/$caller_fd", $O_PATH) };
  return $fd // fail_call(${$@} == $ENOENT ? $EBADF : ${$@});
}

# /proc/self is not the caller here. Only the link itself is opened in the host's /proc, never the rest of $path.
sub to_location {
  my ($directory_fd, $path) = @_;
  my ($entry, $rest) = $path =~ m{^/+(?|dev/+(fd/\d+|std(?:in|out|err))|proc/+(?:thread-)?self/+(fd/\d+|cwd|root))(?:/+(.*))?\z}s;
  return [$directory_fd, $path] unless defined $entry;
  return [open_at($proc_fd, "$caller_pid/" . ($OWN_ENTRIES{$entry} // $entry), $O_PATH), $rest // ''];
}

# Returns the entry that $location names: its directory's descriptor, and its name with and without trailing slashes.
sub open_entry {
  my ($base_fd, $path) = @{ $_[0] };
  my ($directory, $name, $slashes) = $path =~ m{^(.*/)?([^/]+)(/*)\z}s ? ($1, $2, $3) : ($path, '.', '');
  return { fd => open_location([$base_fd, $directory // ''], 0), name => $name, argument => "$name$slashes" };
}

sub get_entry_path { get_real_path($_[0]{fd}) =~ s{/?\z}{/$_[0]{name}}r }

sub list_directory {
  my ($fd, @entries) = @_;
  my $buffer = "\0" x 32768;
  while (my $size = syscall $SYSCALLS{getdents64}, $fd, $buffer, length $buffer) {
    fail_call($!) if $size < 0;
    for (my $offset = 0; $offset < $size; $offset += unpack "x$offset x16 S", $buffer) {
      push @entries, unpack "x$offset x19 Z*", $buffer;
    }
  }
  return grep { !/^\.\.?\z/ } @entries;
}

1;
