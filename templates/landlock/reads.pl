# The calls that read or inspect a path. Continuing one is always safe, because Landlock then decides.
use strict;
our (%config, %SYSCALLS, %HANDLERS, $proc_fd, $caller_pid, $AT_FDCWD, $O_PATH, $O_NOFOLLOW, $TYPE_DIRECTORY, $TYPE_SYMLINK);
my ($AT_SYMLINK_NOFOLLOW, $AT_EMPTY_PATH, $W_OK, $WRITE_FLAGS, $O_CLOEXEC) = (0x100, 0x1000, 2, 01103, 02000000);
my ($O_NONBLOCK, $TYPE_FIFO, $TYPE_FILE) = (04000, 1, 8);
my ($EACCES, $EEXIST, $ENOTDIR, $EINVAL, $ELOOP, $STATX_BYTES) = (13, 17, 20, 22, 40, 256);
my ($stat_bytes, $O_DIRECTORY) = map { 0 + $config{$_}[0] } qw(statBytes directoryFlag);

my ($open_for_writing, $create_directory) = @HANDLERS{qw(openat mkdirat)};
%HANDLERS = (
  %HANDLERS,
  openat => \&open_any_file,
  open => sub { open_any_file($AT_FDCWD, @_) },
  newfstatat => \&stat_file,
  stat => sub { stat_file($AT_FDCWD, @_[0, 1], 0) },
  lstat => sub { stat_file($AT_FDCWD, @_[0, 1], $AT_SYMLINK_NOFOLLOW) },
  statx => \&stat_file_extended,
  faccessat2 => \&test_access,
  faccessat => sub { test_access(@_[0 .. 2], 0) },
  access => sub { test_access($AT_FDCWD, @_[0, 1], 0) },
  readlinkat => \&read_symlink,
  readlink => sub { read_symlink($AT_FDCWD, @_) },
  mkdirat => \&create_directory,
  mkdir => sub { create_directory($AT_FDCWD, @_) },
  execve => \&execute_file,
  chdir => \&change_directory,
);

# Calls $action with an O_PATH descriptor of a path argument, its resolved path and its location, unless the argument
# names a descriptor or a file in /proc.
sub serve_path {
  my ($caller_fd, $address, $is_nofollow, $action) = @_;
  my $argument = read_string($address);
  return continue_call() if $argument =~ m{^(?!/proc/self/(cwd|root|fd/\d+)/+[^/])(/proc/|/dev/(fd\b|std)|\z)};
  my $location = $argument =~ m{^/} ? to_location($AT_FDCWD, $argument) : [open_caller_fd($caller_fd), $argument];
  my $path = resolve_path($location, !$is_nofollow);
  return $path =~ m{^/proc(/|\z)} ? continue_call() : $action->(open_path($path, $argument), $path, $location);
}

sub write_memory {
  my ($address, $bytes) = @_;
  validate_caller();
  invoke_syscall('process_vm_writev', $caller_pid, pack('P Q', $bytes, length $bytes), 1, pack('Q Q', $address, length $bytes), 1, 0);
}

# Returns $bytes at the caller's $address, and $value as the call's result.
sub send_bytes {
  my ($address, $bytes, $value) = @_;
  write_memory($address, $bytes);
  send_result(0, 0, $value);
}

sub open_any_file {
  my $flags = $_[2];
  # The kernel ignores every other flag of an O_PATH call. The file is opened below without O_PATH, where they would apply.
  $flags &= $O_PATH | $O_DIRECTORY | $O_NOFOLLOW | $O_CLOEXEC if $flags & $O_PATH;
  return $open_for_writing->(@_) if $flags & $WRITE_FLAGS;
  serve_path(@_[0, 1], $flags & $O_NOFOLLOW, sub {
    my ($fd) = @_;
    my $type = get_type($fd, '');
    fail_call($ENOTDIR) if $flags & $O_DIRECTORY && $type != $TYPE_DIRECTORY;
    fail_call($ELOOP) if $type == $TYPE_SYMLINK && !($flags & $O_PATH);
    if ($type == $TYPE_FIFO && !($flags & $O_PATH)) {
      check_pipe($fd);
      return send_pipe($fd, $flags & ~$O_NOFOLLOW) unless $flags & $O_NONBLOCK;
    }
    return continue_call() unless grep { $type == $_ } $TYPE_FILE, $TYPE_DIRECTORY, $flags & $O_PATH ? () : $TYPE_FIFO;
    get_real_path($fd);
    # The kernel cannot pass an O_PATH descriptor.
    send_file($proc_fd, "self/fd/$fd", $flags & ~($O_NOFOLLOW | $O_PATH), 0);
  });
}

# A masked file is no regular file, as under bubblewrap, so `[ -f .env ] && . .env` skips it.
sub open_stat_target {
  my ($fd, $path) = @_;
  return (find_rule($path) // {})->{kind} eq 'hide' && get_type($fd, '') == $TYPE_FILE ? open_at($AT_FDCWD, '/dev/null', $O_PATH) : $fd;
}

sub stat_file {
  my ($address, $stats) = ($_[2], "\0" x $stat_bytes);
  serve_path(@_[0, 1], $_[3] & $AT_SYMLINK_NOFOLLOW, sub {
    syscall($SYSCALLS{newfstatat}, open_stat_target(@_), my $name = '', $stats, $AT_EMPTY_PATH) == 0 or fail_call($!);
    send_bytes($address, $stats);
  });
}

sub stat_file_extended {
  my ($mask, $address, $stats) = (@_[3, 4], "\0" x $STATX_BYTES);
  serve_path(@_[0, 1], $_[2] & $AT_SYMLINK_NOFOLLOW, sub {
    syscall($SYSCALLS{statx}, open_stat_target(@_), my $name = '', $AT_EMPTY_PATH, $mask, $stats) == 0 or fail_call($!);
    send_bytes($address, $stats);
  });
}

sub test_access {
  my $mode = $_[2] & 7;
  serve_path(@_[0, 1], $_[3] & $AT_SYMLINK_NOFOLLOW, sub {
    my ($fd, $path) = @_;
    check_writable($path) if $mode & $W_OK;
    complete_call('faccessat2', $fd, '', $mode, $AT_EMPTY_PATH);
  });
}

sub read_symlink {
  my ($address, $size) = ($_[2], $_[3] & 0x7fffffff);
  my $send_target = sub { my $target = substr $_[0], 0, $size; send_bytes($address, $target, length $target) };
  my ($caller_fd) = read_string($_[1]) =~ m{^/proc/(?:self|thread-self|$caller_pid)/fd/(\d+)\z};
  return $send_target->(get_descriptor_path($caller_fd)) if defined $caller_fd;
  serve_path(@_[0, 1], 1, sub { $send_target->(read_link($_[0], '') // fail_call($EINVAL)) });
}

# Bun and musl get a file's real path from its descriptor, and look for packages above the approved copy's. A private
# file keeps its host path, at which it can be executed.
sub get_descriptor_path {
  my $host_path = read_link($proc_fd, "$caller_pid/fd/$_[0]") // fail_call($!);
  my $path = to_sandbox_path($host_path);
  return (find_rule($path) // {})->{kind} eq 'private' ? $host_path : $path;
}

# `mkdir -p` enters an existing ancestor with `chdir`, which cannot reach a private directory, and one that it has
# created with `fchdir`, which can. It accepts either result.
sub create_directory {
  my @arguments = @_;
  return if eval { $create_directory->(@arguments); 1 };
  my $error = $@;
  die $error unless ref $error && $$error == $EEXIST && read_caller_file('cmdline') =~ m{^([^\0]*/)?mkdir\0(.*\0)?(-[a-z]*p|--parents)}s;
  my $fd = open_location(read_location(@arguments[0, 1]), $O_NOFOLLOW);
  die $error unless get_type($fd, '') == $TYPE_DIRECTORY && (find_rule(to_sandbox_path(get_host_path($fd))) // {})->{kind} eq 'private';
  send_result(0, 0);
}

# Only the caller can execute a file or change its directory, and the kernel resolves its argument on the host.
sub execute_file {
  serve_path($AT_FDCWD, $_[0], 0, sub {
    my ($fd, $path, $location) = @_;
    my ($mode) = get_status($fd, '');
    fail_call($EACCES) unless $mode >> 12 == $TYPE_FILE && $mode & 0111;
    my $host_fd = eval { open_at(@$location, $O_PATH) } // refuse_path($path, $EACCES);
    my $host_path = get_host_path($host_fd);
    # Without `is_executable`, the comparison would reveal whether a hidden file has the content of a private one.
    my $is_equivalent = is_executable($host_path) && ($host_path eq get_host_path($fd) || read_executable($host_fd) eq read_executable($fd));
    $is_equivalent ? continue_call() : refuse_path($path, $EACCES);
  });
}

# Returns what the kernel reads of a program. A script's interpreter opens the script again, through the supervisor.
sub read_executable {
  my ($fd) = @_;
  get_type($fd, '') == $TYPE_FILE or fail_call($EACCES);
  open my $file, '<', "/proc/self/fd/$fd" or fail_call($!);
  read $file, my $header, 256;
  return $header =~ /^(#!.*)/ ? $1 : $header . do { local $/; <$file> };
}

sub change_directory {
  serve_path($AT_FDCWD, $_[0], 0, sub {
    my ($fd, $path, $location) = @_;
    fail_call($ENOTDIR) if get_type($fd, '') != $TYPE_DIRECTORY;
    my $host_fd = eval { open_at(@$location, $O_PATH) };
    defined $host_fd && to_sandbox_path(get_host_path($host_fd)) eq ($path || '/') ? continue_call() : refuse_path($path, $EACCES);
  });
}

1;
