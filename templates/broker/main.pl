# The broker of a bubblewrap sandbox. It shares the sandbox's mounts and file permissions, but not its PID namespace, so
# no sandboxed process can signal it, and it serves background processes after hookcell has exited.
#
# Standard input has the config, and then the notifications that an observer has received. Descriptor 3 is the listener.
use strict;
our (%config, %SYSCALLS, $proc, $proc_fd, $caller_pid, @open_fds, $O_PATH);
our ($input, $report, $listener_fd) = (\*STDIN, \*STDOUT, 3);
my ($POLLIN, $NS_GET_USERNS, $CAP_SYS_PTRACE, $ESRCH, $EFAULT) = (1, 0xb701, 19, 3, 14);
my $has_entered;

require(__FILE__ =~ s/main\.pl$/core.pl/r);
@SIG{qw(PIPE CHLD)} = ('IGNORE') x 2;
enable_sync_wake_up();

# The sandbox's mounts give the view, so the kernel makes these checks.
sub get_real_path { get_host_path(@_) }
sub check_movable { }
sub check_removable { }
sub check_writable { }
sub check_same_mount { }

sub open_location {
  my ($location, $flags) = @_;
  return $location->[1] eq '' ? $location->[0] : open_at(@$location, $O_PATH | $flags);
}

# Joins the caller's mount namespace, and keeps only its capabilities and the one to read its memory.
sub enter_sandbox {
  my $capabilities = hex((read_caller_file('status') =~ /^CapEff:\s*\w*(\w{8})$/m)[0]) | 1 << $CAP_SYS_PTRACE;
  my $namespace_fd = open_at($proc_fd, "$caller_pid/ns/mnt", 0);
  validate_caller();
  push @open_fds, my $owner_fd = invoke_syscall('ioctl', $namespace_fd, $NS_GET_USERNS, 0);
  syscall($SYSCALLS{setns}, $_, 0) == 0 or die "cannot supervise: setns: $!\n" for $owner_fd, $namespace_fd;
  # The calls for extended attributes take no directory descriptor.
  chdir $proc or die "cannot supervise: chdir: $!\n";
  my ($header, $sets) = (pack('L l', 0x20080522, 0), pack 'L2 x16', $capabilities, $capabilities);
  syscall($SYSCALLS{capset}, $header, $sets) == 0 or die "cannot supervise: capset: $!\n";
  # The first call precedes the command. Reading address 0 fails with EFAULT only if access is permitted.
  eval { read_string(0) };
  ${$@} == $EFAULT || ${$@} == $ESRCH or die "cannot supervise: exec: Permission denied\n";
  $has_entered = 1;
}

sub wait_for_notification {
  return read_notification() if $config{isObserved};
  my $poll_request = pack 'l s s', $listener_fd, $POLLIN, 0;
  return if syscall($SYSCALLS{ppoll}, $poll_request, 1, 0, 0, 0) < 0;
  return unpack('x6 s', $poll_request) & $POLLIN ? receive_notification() : exit;
}

while (1) { serve_call($_, $has_entered ? undef : \&enter_sandbox) for wait_for_notification() }
