# Performs a sandbox's calls that open a file for writing or change a directory entry, unless their path is protected.
# A caller can change its arguments after they were checked, so no such call is ever continued: the broker makes it on
# its own copy.
#
# The main script opens $input and $report before it loads this file, sets $listener_fd, and supplies the sandbox's view
# of the file system: `open_location`, `get_real_path`, `check_writable`, `check_movable`, `check_removable` and
# `check_same_mount`.
use strict;
our (%config, %SYSCALLS, %HANDLERS, $input, $listener_fd, $proc_fd, $caller_pid, @open_fds);
my ($NOTIF_RECV, $NOTIF_SEND, $NOTIF_ID_VALID, $NOTIF_ADDFD) = (0xc0502100, 0xc0182101, 0x40082102, 0x40182103);
my ($NOTIFICATION_BYTES, $FLAG_CONTINUE, $ADDFD_FLAG_SETFD, $ADDFD_FLAG_SEND) = (80, 1, 1, 2);
my ($NOTIF_SET_FLAGS, $FD_SYNC_WAKE_UP) = (0x40082104, 1);
my $notification_id;

# Exits at EOF.
sub read_input {
  my ($length, $bytes) = (@_, '');
  sysread $input, $bytes, $length - length $bytes, length $bytes or exit while length $bytes < $length;
  return $bytes;
}

# Each field is KEY=VALUE, and a key can repeat.
for (split /\0/, read_input(unpack 'L', read_input(4))) {
  my ($key, $value) = split /=/, $_, 2;
  push @{ $config{$key} }, $value;
}
%SYSCALLS = map { /(\w+)=(.*)/; ($1, $2 + 0) } @{ $config{syscall} };
my %syscall_names = reverse %SYSCALLS;
require(__FILE__ =~ s/core\.pl$/$_.pl/r) for qw(paths rules repositories ownership replace attributes calls);
open our $proc, '<', '/proc' or die "open /proc: $!\n";
$proc_fd = fileno $proc;

# Ends the current call with $errno.
sub fail_call { die \(0 + shift) }

sub invoke_syscall {
  my ($name, @arguments) = @_;
  my $result = syscall $SYSCALLS{$name}, @arguments;
  return $result >= 0 ? $result : fail_call($!);
}

# From Linux 6.6, the caller and the broker then switch on one CPU.
sub enable_sync_wake_up { syscall $SYSCALLS{ioctl}, $listener_fd, $NOTIF_SET_FLAGS, $FD_SYNC_WAKE_UP }

sub send_request { my ($request, $bytes) = @_; invoke_syscall('ioctl', $listener_fd, $request, $bytes) }
sub send_result { my ($errno, $flags, $value) = @_; send_request($NOTIF_SEND, pack 'Q q l L', $notification_id, $value // 0, -$errno, $flags) }
sub continue_call { send_result(0, $FLAG_CONTINUE) }
sub send_fd { send_request($NOTIF_ADDFD, pack 'Q L4', $notification_id, $ADDFD_FLAG_SEND, $_[0], 0, $_[1]) }

# Like `send_fd` for the last opened descriptor, but closes it before the caller resumes.
sub transfer_fd {
  my ($close_flag, $fd) = ($_[0], pop @open_fds);
  my $request = pack 'Q L4', $notification_id, 0, $fd, 0, $close_flag;
  my ($caller_fd, $errno) = (syscall($SYSCALLS{ioctl}, $listener_fd, $NOTIF_ADDFD, $request), $! + 0);
  syscall $SYSCALLS{close}, $fd;
  send_result(0, 0, $caller_fd >= 0 ? $caller_fd : fail_call($errno));
}

# Makes the caller's descriptor $caller_fd refer to the file of $fd, and returns 0 to the caller.
sub replace_fd {
  my ($caller_fd, $fd, $close_flag) = @_;
  send_request($NOTIF_ADDFD, pack 'Q L4', $notification_id, $ADDFD_FLAG_SETFD, $fd, $caller_fd, $close_flag);
  send_result(0, 0);
}

# Fails if the caller has exited. What was read through $caller_pid may then belong to another process.
sub validate_caller { send_request($NOTIF_ID_VALID, pack 'Q', $notification_id) }

# Runs $action, which responds to the current call unless it fails.
sub respond_with {
  my ($action) = @_;
  return if eval { $action->(); 1 };
  ref $@ or die $@;
  my $errno = ${$@};
  eval { send_result($errno, 0) };
}

# Returns the next notification that an observer has forwarded.
sub read_notification { read_input($NOTIFICATION_BYTES) }

# Returns the listener's next notification, or nothing if its caller was interrupted.
sub receive_notification {
  my $notification = "\0" x $NOTIFICATION_BYTES;
  return syscall($SYSCALLS{ioctl}, $listener_fd, $NOTIF_RECV, $notification) == 0 ? $notification : ();
}

# Responds to $notification, after calling $prepare if it is given.
sub serve_call {
  my ($notification, $prepare) = @_;
  ($notification_id, $caller_pid, my ($number, @arguments)) = unpack 'Q L x4 l x12 Q6', $notification;
  respond_with(sub { $prepare->() if $prepare; ($HANDLERS{ $syscall_names{$number} } // \&continue_call)->(@arguments) });
  release_lock();
  syscall $SYSCALLS{close}, $_ for splice @open_fds;
}

1;
