# The brokered calls. Each acts on the descriptor that was checked, with a name that has no further directory.
use strict;
our (%config, %SYSCALLS, %ATTRIBUTE_HANDLERS, $proc_fd, $caller_pid, $AT_FDCWD, $O_PATH, $O_NOFOLLOW, $TYPE_DIRECTORY, $TYPE_SYMLINK);
my ($O_WRONLY, $O_CREAT, $O_EXCL, $O_NOCTTY, $O_TRUNC, $O_NONBLOCK) = (1, 0100, 0200, 0400, 01000, 04000);
my ($O_CLOEXEC, $O_TMPFILE, $F_SETFL, $TYPE_FIFO, $TYPE_DEVICE) = (02000000, 020000000, 4, 1, 2);
my ($AT_REMOVEDIR, $AT_SYMLINK_FOLLOW, $AT_EMPTY_PATH, $RENAME_EXCHANGE) = (0x200, 0x400, 0x1000, 2);
my ($ENOENT, $ENXIO, $EEXIST, $ELOOP, $MAX_SYMLINKS, $SA_RESTART) = (2, 6, 17, 40, 40, 0x10000000);
my ($EISDIR, $EINVAL, $EFBIG, $EOPNOTSUPP, $AT_SYMLINK_NOFOLLOW, $TYPE_FILE) = (21, 22, 27, 95, 0x100, 8);

our %HANDLERS = (
  openat => \&open_file,
  open => sub { open_file($AT_FDCWD, @_) },
  creat => sub { open_file($AT_FDCWD, $_[0], $O_CREAT | $O_WRONLY | $O_TRUNC, $_[1]) },
  mkdirat => sub { create_node('mkdirat', @_) },
  mkdir => sub { create_node('mkdirat', $AT_FDCWD, @_) },
  mknodat => sub { create_node('mknodat', @_) },
  mknod => sub { create_node('mknodat', $AT_FDCWD, @_) },
  symlinkat => \&create_symlink,
  symlink => sub { create_symlink($_[0], $AT_FDCWD, $_[1]) },
  linkat => \&create_link,
  link => sub { create_link($AT_FDCWD, $_[0], $AT_FDCWD, $_[1], 0) },
  renameat2 => \&rename_entry,
  renameat => sub { rename_entry(@_[0 .. 3], 0) },
  rename => sub { rename_entry($AT_FDCWD, $_[0], $AT_FDCWD, $_[1], 0) },
  unlinkat => \&remove_entry,
  unlink => sub { remove_entry($AT_FDCWD, $_[0], 0) },
  rmdir => sub { remove_entry($AT_FDCWD, $_[0], $AT_REMOVEDIR) },
  truncate => \&truncate_file,
  fchmodat2 => sub { change_mode(read_location(@_[0, 1], $_[3] & $AT_EMPTY_PATH), @_[2, 3]) },
  fchmodat => sub { change_mode(read_location(@_[0, 1]), $_[2], 0) },
  chmod => sub { change_mode(read_location($AT_FDCWD, $_[0]), $_[1], 0) },
  fchmod => sub { change_mode([open_caller_fd($_[0]), ''], $_[1], 0) },
  rt_sigaction => \&enable_restart,
  %ATTRIBUTE_HANDLERS,
);

sub complete_call { validate_caller(); invoke_syscall(@_); send_result(0, 0) }
sub adopt_umask { umask oct((read_caller_file('status') =~ /^Umask:\s*(\d+)/m)[0] // fail_call($ENOENT)) }
sub check_fd { my ($fd) = @_; check_write(lock_path(sub { get_real_path($fd) })) }
sub lock_entry { my ($entry, $is_exclusive) = @_; lock_path(sub { get_entry_path($entry) }, $is_exclusive) }

# `mkdir -p` attempts each existing ancestor, which is no denial.
sub open_new_entry {
  my $entry = open_entry(read_location(@_));
  return get_type(@$entry{qw(fd name)}) ? fail_call($EEXIST) : $entry;
}

sub open_old_entry {
  my $entry = open_entry(read_location(@_));
  return get_type(@$entry{qw(fd name)}) ? $entry : fail_call($!);
}

sub open_file {
  my ($caller_fd, $address, $flags, $mode) = @_;
  my $location = read_location($caller_fd, $address);
  my $is_exclusive = ($flags & $O_CREAT) && ($flags & $O_EXCL);
  for (0 .. $MAX_SYMLINKS) {
    fail_call($EISDIR) if $flags & $O_CREAT && $location->[1] =~ m{/\z};
    unless ($is_exclusive) {
      my $fd = eval { open_location($location, $flags & $O_NOFOLLOW) };
      fail_call($EISDIR) if defined $fd && $flags & $O_CREAT && get_type($fd, '') == $TYPE_DIRECTORY;
      return reopen_file($fd, $flags & ~($O_CREAT | $O_NOFOLLOW), $mode) if defined $fd;
      die $@ if ${$@} != $ENOENT;
    }
    my $entry = open_entry($location);
    my $target = $is_exclusive ? undef : read_link(@$entry{qw(fd name)});
    if (defined $target) {
      $location = to_location($entry->{fd}, $target);
      next;
    }
    fail_call($ENOENT) unless $flags & $O_CREAT;
    fail_call($EEXIST) if $is_exclusive && get_type(@$entry{qw(fd name)});
    check_write(lock_entry($entry));
    adopt_umask();
    # O_EXCL follows no symlink that appeared since the check. O_NOFOLLOW would show in the caller's F_GETFL.
    return if eval { send_file(@$entry{qw(fd argument)}, $flags | $O_EXCL, $mode); 1 };
    die $@ if $is_exclusive || ${$@} != $EEXIST;
  }
  fail_call($ELOOP);
}

sub reopen_file {
  my ($fd, $flags, $mode) = @_;
  my $type = get_type($fd, '');
  check_fd($fd) if $type != $TYPE_DEVICE;
  adopt_umask() if $flags & $O_TMPFILE;
  return send_file($AT_FDCWD, get_caller_terminal(), $flags, 0) if $type == $TYPE_DEVICE && get_real_path($fd) eq '/dev/tty';
  check_pipe($fd) if $type == $TYPE_FIFO;
  return if eval { send_file($proc_fd, "self/fd/$fd", $flags, $mode); 1 };
  die $@ if $type != $TYPE_FIFO || ${$@} != $ENXIO || $flags & $O_NONBLOCK;
  send_pipe($fd, $flags);
}

# A child waits for the pipe's other end to be opened, for as long as the caller does.
sub send_pipe {
  my ($fd, $flags) = @_;
  return if fork // fail_call($!);
  $SIG{ALRM} = sub { };
  respond_with(sub {
    my $pipe_fd;
    until (defined $pipe_fd) {
      validate_caller();
      alarm 1;
      $pipe_fd = eval { open_at($proc_fd, "self/fd/$fd", $flags) };
      die $@ unless defined $pipe_fd || ${$@} == 4;    # EINTR
    }
    send_fd($pipe_fd, $flags & $O_CLOEXEC);
  });
  exit;
}

# A pipe that was in the project when the run started is masked instead.
sub check_pipe {
  my ($fd) = @_;
  my $path = get_real_path($fd);
  return if !(classify_path($path) // {})->{relative} || is_own_pipe($fd, '');
  refuse_path($path) if grep { index($path, "$_/") == 0 } @{ $config{checkout} };
}

# Opens without blocking, since the broker serves the whole sandbox.
sub send_file {
  my ($directory_fd, $name, $flags, $mode) = @_;
  validate_caller();
  my $fd = open_at($directory_fd, $name, $flags | $O_NONBLOCK | $O_NOCTTY, $mode);
  invoke_syscall('fcntl', $fd, $F_SETFL, $flags) unless $flags & $O_NONBLOCK;
  record_write($fd, '') if is_host_write();
  # While the broker has a program open for writing, executing it fails with ETXTBSY.
  return transfer_fd($flags & $O_CLOEXEC) if (get_status($fd, ''))[0] & 0111;
  send_fd($fd, $flags & $O_CLOEXEC);
}

sub get_caller_terminal {
  my ($device) = read_caller_file('stat') =~ /.*\) \S+ \d+ \d+ \d+ (\d+)/s;
  return $device ? '/dev/pts/' . ($device & 0xff | $device >> 12 & 0xfff00) : fail_call($ENXIO);
}

sub create_node {
  my ($syscall_name, $caller_fd, $address, $mode, $device) = @_;
  my $entry = open_new_entry($caller_fd, $address);
  check_write(lock_entry($entry));
  adopt_umask();
  validate_caller();
  invoke_syscall($syscall_name, @$entry{qw(fd argument)}, $mode, $device);
  record_write(@$entry{qw(fd name)}) if is_host_write();
  record_pipe(@$entry{qw(fd name)}) if ($mode >> 12 & 017) == $TYPE_FIFO;
  send_result(0, 0);
}

sub create_symlink {
  my ($target, $entry) = (read_string($_[0]), open_new_entry(@_[1, 2]));
  my $path = lock_entry($entry);
  check_write($path);
  check_symlink($path, $target) if defined $path;
  complete_call('symlinkat', "$target", @$entry{qw(fd argument)});
}

sub create_link {
  my $flags = $_[4];
  my $source_fd = open_location(read_location(@_[0, 1], $flags & $AT_EMPTY_PATH), $flags & $AT_SYMLINK_FOLLOW ? 0 : $O_NOFOLLOW);
  my $entry = open_new_entry(@_[2, 3]);
  if (defined(my $path = lock_entry($entry))) {
    check_write($_) for $path, get_real_path($source_fd);
    check_symlink($path, read_link($source_fd, '')) if get_type($source_fd, '') == $TYPE_SYMLINK;
    record_write($source_fd, '');
  }
  check_same_mount($source_fd, $entry->{fd});
  complete_call('linkat', $proc_fd, "self/fd/$source_fd", @$entry{qw(fd argument)}, $AT_SYMLINK_FOLLOW);
}

sub rename_entry {
  my ($source, $destination, $flags) = (open_old_entry(@_[0, 1]), open_entry(read_location(@_[2, 3])), $_[4]);
  check_movable($_) for $source, $flags & $RENAME_EXCHANGE ? $destination : ();
  if (defined(my $destination_path = lock_entry($destination, 1))) {
    my $source_path = get_entry_path($source);
    check_repository($_) for $destination_path, $flags & $RENAME_EXCHANGE ? $source_path : ();
    check_tree(@$source{qw(fd name)}, $destination_path, $source_path);
    return if replace_granted_file($source, $destination, $destination_path, $flags);
    check_tree(@$destination{qw(fd name)}, $source_path, $destination_path) if $flags & $RENAME_EXCHANGE;
    record_write(@$source{qw(fd name)});
  } else {
    check_path(lock_entry($source, 1));
  }
  check_removable($destination);
  check_same_mount($source->{fd}, $destination->{fd});
  complete_call('renameat2', @$source{qw(fd argument)}, @$destination{qw(fd argument)}, $flags);
}

sub remove_entry {
  my $entry = open_old_entry(@_[0, 1]);
  check_path(lock_entry($entry));
  check_removable($entry);
  complete_call('unlinkat', @$entry{qw(fd argument)}, $_[2]);
}

sub truncate_file {
  my ($fd, $length) = (open_location(read_location($AT_FDCWD, $_[0]), 0), unpack 'q', pack 'Q', $_[1]);
  my $type = get_type($fd, '');
  fail_call($type == $TYPE_DIRECTORY ? $EISDIR : $EINVAL) if $type != $TYPE_FILE;
  check_fd($fd);
  # The caller's RLIMIT_FSIZE does not bind the broker.
  my ($max_length) = read_caller_file('limits') =~ /^Max file size\s+(\d+)/m;
  if (defined $max_length && $length > $max_length) {
    validate_caller();
    kill 'XFSZ', $caller_pid;
    fail_call($EFBIG);
  }
  complete_call('ftruncate', open_at($proc_fd, "self/fd/$fd", $O_WRONLY | $O_NONBLOCK), $length);
}

sub change_mode {
  my ($location, $mode, $flags) = @_;
  my $fd = open_location($location, $flags & $AT_SYMLINK_NOFOLLOW ? $O_NOFOLLOW : 0);
  fail_call($EOPNOTSUPP) if get_type($fd, '') == $TYPE_SYMLINK;
  check_fd($fd);
  complete_call('fchmodat', $proc_fd, "self/fd/$fd", $mode);
}

# `hooks/sandbox/observer/child-signal.ts` gives the reason, and does this in an observed sandbox.
sub enable_restart {
  my ($action, $remote_vector) = ("\0" x 12, pack 'Q Q', $_[1], 12);
  my $size = syscall $SYSCALLS{process_vm_readv}, $caller_pid, pack('P Q', $action, 12), 1, $remote_vector, 1, 0;
  my ($handler, $flags) = unpack 'Q L', $action;
  if ($size == 12 && $handler > 1 && !($flags & $SA_RESTART)) {
    $action = pack 'Q L', $handler, $flags | $SA_RESTART;
    validate_caller();
    syscall $SYSCALLS{process_vm_writev}, $caller_pid, pack('P Q', $action, 12), 1, $remote_vector, 1, 0;
  }
  continue_call();
}

1;
