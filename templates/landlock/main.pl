# The supervisor of a Landlock sandbox. It starts the command, serves its path calls as the broker, and kills its
# descendants. Being their ancestor lets it read their memory under Yama.
#
# Descriptor 4 carries the config, then either the notifications that an observer has received or a request to keep the
# descendants. It returns the exit code. Descriptor 5 gets the refused paths and any error, and 6 the listener.
# EOF on descriptor 4, or SIGUSR1, ends the sandbox.
use strict;
our (%config, %SYSCALLS, $input, $report, $listener_fd);
my ($POLLIN, $WNOHANG, $SIG_BLOCK, $SIGUSR1, $SIGCHLD) = (1, 1, 0, 10, 17);

open $input, '+<&=', 4 and open $report, '>&=', 5 or die "open: $!\n";
require(__FILE__ =~ s/main\.pl$/$_.pl/r) for qw(../broker/core view reads sockets processes ruleset start);

my ($supervisor_pid, $keeps_descendants, $exit_code) = $$;
# Every Landlock sandbox has the same mount namespace.
our $writer_id = $supervisor_pid;
my $command_pid = start_command();
enable_sync_wake_up();
# A brokered call could open this process's pipes through /proc. It cannot open a socket.
open $_, '+<&', $report for \*STDIN, \*STDOUT, \*STDERR;
syscall $SYSCALLS{close}, 3;
# The calls for extended attributes take no directory descriptor.
chdir '/proc';

my $signal_set = pack 'Q', 1 << $SIGCHLD - 1 | 1 << $SIGUSR1 - 1;
syscall $SYSCALLS{rt_sigprocmask}, $SIG_BLOCK, $signal_set, 0, 8;
my $signal_fd = syscall $SYSCALLS{signalfd4}, -1, $signal_set, 8, 0;
$SIG{$_} = 'IGNORE' for qw(PIPE HUP INT QUIT TERM USR2);

# Returns whether a child remains.
sub reap_children {
  my $pid;
  while (($pid = waitpid -1, $WNOHANG) > 0) {
    syswrite $input, chr($exit_code = $? & 127 ? 128 + ($? & 127) : $? >> 8) if $pid == $command_pid;
  }
  return $pid == 0;
}

# An orphan becomes this process's child, and a child's id cannot be reused before it is reaped.
sub kill_descendants {
  while (open my $file, '<', "/proc/self/task/$$/children") {
    my @pids = split ' ', <$file> or return;
    kill 'KILL', @pids;
    waitpid $_, 0 for @pids;
  }
}

# hookcell measures and removes the directory, unless it has exited.
sub remove_scratch_directory {
  local $SIG{PIPE} = 'IGNORE';
  return if !$config{scratchDirectory} || defined syswrite $input, '';
  system '/bin/chmod', '-R', 'u+rwX', $config{scratchDirectory}[0];
  system '/bin/rm', '-rf', $config{scratchDirectory}[0];
}

# Also runs after an error.
END {
  kill_descendants(), remove_scratch_directory() if $$ == $supervisor_pid;
  $? = $exit_code // 137;
}

my $has_children = reap_children();
while ($has_children || !$keeps_descendants) {
  my @fds = ($signal_fd, $keeps_descendants ? -1 : fileno $input, $config{isObserved} || !$has_children ? -1 : $listener_fd);
  my $requests = pack '(l s x2)*', map { ($_, $POLLIN) } @fds;
  next if syscall($SYSCALLS{ppoll}, $requests, scalar @fds, 0, 0, 0) < 0;
  my ($signal_events, $input_events, $listener_events) = unpack '(x6 s)*', $requests;
  if ($signal_events) {
    syscall $SYSCALLS{read}, $signal_fd, my $signal = "\0" x 128, 128;
    exit if unpack('L', $signal) == $SIGUSR1;
    $has_children = reap_children();
  }
  if ($input_events) { $config{isObserved} ? serve_call(read_notification(), \&read_new_rules) : ($keeps_descendants = read_input(1)) }
  serve_call($_, \&read_new_rules) for $listener_events & $POLLIN ? receive_notification() : ();
}
