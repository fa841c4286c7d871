# The calls that change another process's limits or scheduling. There is no PID namespace to keep them in the sandbox.
use strict;
our (%HANDLERS, $proc_fd);
my $EPERM = 1;

# Landlock lets the supervisor inspect only itself and the sandbox's processes.
sub continue_within_sandbox {
  my $pid = $_[0] & 0xffffffff;
  $pid != $$ && defined read_link($proc_fd, "$pid/cwd") ? continue_call() : fail_call($EPERM);
}

$HANDLERS{$_} = \&continue_within_sandbox for qw(prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler);
$HANDLERS{$_} = sub { continue_within_sandbox($_[1]) } for qw(setpriority ioprio_set);

1;
