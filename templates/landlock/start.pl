# Starts the command in the sandbox.
use strict;
our (%config, %SYSCALLS, $listener_fd);
my ($SET_NO_NEW_PRIVS, $SET_CHILD_SUBREAPER, $AF_UNIX, $SOCK_STREAM, $F_SETFD) = (38, 36, 1, 1, 2);
my ($SET_MODE_FILTER, $NEW_LISTENER, $WAIT_KILLABLE_RECV, $RESTART_BEFORE_RECV) = (1, 8, 32, 64);
# CHOWN, DAC_OVERRIDE and FOWNER let root change a project that another user owns.
my ($CAPABILITY_VERSION, $FILE_CAPABILITIES) = (0x20080522, 0b1011);

# Calls a system call that the sandbox cannot start without.
sub require_syscall {
  my ($name, @arguments) = @_;
  my $result = syscall $SYSCALLS{$name}, @arguments;
  return $result >= 0 ? $result : die "$name: $!\n";
}

# Returns the command's process id, and sets $listener_fd.
sub start_command {
  require_syscall('prctl', $_, 1, 0, 0, 0) for $SET_NO_NEW_PRIVS, $SET_CHILD_SUBREAPER;
  drop_capabilities();
  restrict_self(create_supervisor_ruleset());
  create_mount_points();
  my $ruleset_fd = create_command_ruleset();
  socketpair my $socket, my $child_socket, $AF_UNIX, $SOCK_STREAM, 0 or die "socketpair: $!\n";
  my $pid = fork // die "fork: $!\n";
  execute_command($child_socket, $ruleset_fd) if $pid == 0;
  syscall $SYSCALLS{close}, $ruleset_fd;
  close $child_socket;
  $listener_fd = receive_listener($socket) // exit 1;
  open my $observer_socket, '>&=', 6 or die "open: $!\n";
  send_listener($observer_socket, $listener_fd) if $config{isObserved};
  return $pid;
}

sub drop_capabilities {
  my ($header, $sets) = (pack('L l', $CAPABILITY_VERSION, 0), "\0" x 24);
  syscall $SYSCALLS{capget}, $header, $sets;
  my $capabilities = -o $config{cwd}[0] ? 0 : unpack('L', $sets) & $FILE_CAPABILITIES;
  require_syscall('capset', $header, pack 'L2 x16', $capabilities, $capabilities);
}

sub execute_command {
  my ($socket, $ruleset_fd) = @_;
  require_syscall('setsid');
  chdir $config{cwd}[0] or die "chdir $config{cwd}[0]: $!\n";
  restrict_self($ruleset_fd);
  my ($base_filter, $supervised_filter) = map { pack 'H*', $_ } @{ $config{filter} };
  install_filter($base_filter, 0);
  # These flags keep a signal from interrupting a notified call. A kernel rejects those that it predates.
  send_listener($socket, install_filter($supervised_filter, map { $NEW_LISTENER | $_ } $WAIT_KILLABLE_RECV | $RESTART_BEFORE_RECV, $WAIT_KILLABLE_RECV, 0));
  require_syscall('close_range', 4, 0x7fffffff, 0);
  %ENV = map { split /=/, $_, 2 } @{ $config{env} };
  exec { $config{argv}[0] } @{ $config{argv} } or die "exec: $!\n";
}

# Installs $filter with the first of @flag_sets that the kernel accepts.
sub install_filter {
  my ($filter, @flag_sets) = @_;
  for my $flags (@flag_sets) {
    my $result = syscall $SYSCALLS{seccomp}, $SET_MODE_FILTER, $flags, pack 'S x6 P', length($filter) / 8, $filter;
    return $result if $result >= 0;
  }
  die "seccomp: $!\n";
}

# Calls $syscall_name with a `struct msghdr` that has one byte of data, and the control message $$rights.
sub transfer_rights {
  my ($syscall_name, $socket, $rights) = @_;
  my $vector = pack 'P Q', my $byte = "\0" x 8, 1;
  my $message = pack 'x16 P Q P Q x8', $vector, 1, $$rights, length $$rights;
  return require_syscall($syscall_name, fileno $socket, $message, 0, 0 + $config{handoffMarker}[0]);
}

sub send_listener { transfer_rights('sendmsg', $_[0], \pack 'Q i i i x4', 20, 1, 1, $_[1]) }

sub receive_listener {
  my $rights = pack 'x24';
  return transfer_rights('recvmsg', $_[0], \$rights) ? unpack 'x16 i', $rights : undef;
}

1;
