# A granted file is a mount point, which a rename cannot replace. The broker copies the source's content into it instead.
use strict;
our ($proc_fd, $O_NOFOLLOW);
my ($O_RDONLY, $O_WRONLY, $TYPE_FILE, $EIO, $EEXIST, $RENAME_NOREPLACE, $MAX_COPY_BYTES) = (0, 1, 8, 5, 17, 1, 64 * 1024 * 1024);

# Performs the rename of $source to $destination, whose path is $path. Returns false if that is not a granted file.
sub replace_granted_file {
  my ($source, $destination, $path, $flags) = @_;
  my $mount = classify_path($path);
  return 0 unless $mount && $mount->{relative} eq '' && get_type(@$destination{qw(fd name)}) == $TYPE_FILE;
  fail_call($EEXIST) if $flags & $RENAME_NOREPLACE;
  my ($source_fd, $destination_fd) = map { open_location([@$_{qw(fd argument)}], $O_NOFOLLOW) } $source, $destination;
  refuse_path($path) if $flags & 0xffffffff || grep { get_type($_, '') != $TYPE_FILE } $source_fd, $destination_fd;
  return 0 if get_entry_path($source) eq $path;
  my ($input, $output) = (open_handle($source_fd, '<&', $O_RDONLY), open_handle($destination_fd, '>&', $O_WRONLY));
  my ($mode, $size) = (stat $input)[2, 7];
  refuse_path($path) if $size > $MAX_COPY_BYTES;
  $size = sysread($input, my $content, $size) // fail_call($!);
  validate_caller();
  invoke_syscall('unlinkat', @$source{qw(fd name)}, 0);
  chmod $mode & 0777, $output;
  # Truncation comes last, so that a reader never finds the file empty.
  (syswrite($output, $content) // fail_call($!)) == $size or fail_call($EIO);
  truncate $output, $size or fail_call($!);
  send_result(0, 0);
  return 1;
}

sub open_handle {
  my ($path_fd, $mode, $flags) = @_;
  open my $handle, $mode, open_at($proc_fd, "self/fd/$path_fd", $flags) or fail_call($!);
  return $handle;
}

1;
