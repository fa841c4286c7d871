# A supervised sandbox's first process. Installs a seccomp filter, sends its listener to hookcell, and runs the command.
# As PID 1 it is a fork server, and runs the command again on request. hooks/sandbox/seccomp/installer.ts has the messages.
# A one-line program reads this script from the socket $channel, which then carries the filter.
my $channel_fd = fileno $channel;
my ($prctl, $seccomp, $sendmsg, $recvmsg, $handoff_marker, $command_is_server) = map { $_ + 0 } splice @ARGV, 0, 6;
my ($SET_MODE_FILTER, $NEW_LISTENER, $WAIT_KILLABLE_RECV, $RESTART_BEFORE_RECV, $CLOSE_RANGE) = (1, 8, 32, 64, 436);
my ($SET_NO_NEW_PRIVS, $F_SETFD, $WNOHANG, $WALL) = (38, 2, 1, 0x40000000);
my $is_server = $$ == 1;

# Each of these files lists the objects of the IPC namespace that it was opened in.
my @ipc_tables = map { my $table; open($table, "<", "/proc/sysvipc/$_") ? $table : () } $is_server ? qw(shm sem msg) : ();

sysread $channel, my $filter, 32768 or die "cannot supervise: read: $!\n";
my $program = pack "S x6 P", length($filter) / 8, $filter;
# The kernel accepts no filter without this attribute, which audit mode has no bubblewrap to set.
syscall $prctl, $SET_NO_NEW_PRIVS, 1, 0, 0, 0;
my $listener_fd;
# These flags keep a signal from interrupting a notified call. A kernel rejects those that it predates.
for my $flags ($WAIT_KILLABLE_RECV | $RESTART_BEFORE_RECV, $WAIT_KILLABLE_RECV, 0) {
    $listener_fd = syscall $seccomp, $SET_MODE_FILTER, $NEW_LISTENER | $flags, $program;
    last if $listener_fd >= 0;
}
die "cannot supervise: seccomp: $!\n" if $listener_fd < 0;

# Sends or receives one byte of data, with @fds as SCM_RIGHTS.
sub transfer_fds {
    my ($syscall, @fds) = @_;
    my $byte = pack "x";
    my $vector = pack "P Q", $byte, 1;
    my $rights = pack "Q i i i*", 16 + 4 * @fds, 1, 1, @fds;
    my $message = pack "x16 P Q P Q x8", $vector, 1, $rights, length $rights;
    return syscall($syscall, $channel_fd, $message, 0, $handoff_marker) == 1;
}

transfer_fds($sendmsg, $listener_fd, map { fileno $_ } @ipc_tables) or die "cannot supervise: sendmsg: $!\n";
syscall $CLOSE_RANGE, $listener_fd, $listener_fd, 0;
close $_ for @ipc_tables;

# The command's variables have a prefix, so that none of them configures this interpreter. A shell may have set `_`.
%ENV = map { s/^_(?=.)//r => $ENV{$_} } reverse sort keys %ENV;
sub execute_command { exec { $ARGV[0] } @ARGV or die "cannot supervise: exec: $!\n" }
if ($command_is_server) {
    fcntl $channel, $F_SETFD, 0;
    execute_command();
}

# The descriptors of the next run arrive as 0 to 3, because those are the lowest free ones.
do {
    my $pid = fork // die "fork: $!\n";
    execute_command() if $pid == 0;
    # No process in the sandbox can signal its PID 1, unless that has a handler.
    $SIG{$_} = "IGNORE" for $is_server ? () : qw(HUP INT QUIT TERM USR1 USR2);
    syscall $CLOSE_RANGE, 0, $channel_fd - 1, 0;
    syscall $CLOSE_RANGE, $channel_fd + 1, 0x7fffffff, 0;
    1 until waitpid(-1, $WALL) == $pid;
    my $exit_code = $? & 127 ? 128 + ($? & 127) : $? >> 8;
    1 while waitpid(-1, $WALL | $WNOHANG) > 0;
    my $has_descendants = kill 0, -1;
    syswrite $channel, pack "C C", $exit_code, $has_descendants;
    # If other processes remain, wait until hookcell has listed them.
    my $is_connected = !$has_descendants || sysread $channel, my $request, 1;
    exit $exit_code unless $is_server && $is_connected;
    if ($has_descendants) {
        kill "KILL", -1;
        1 while waitpid(-1, $WALL) > 0;
        syswrite $channel, "\0";
    }
} while transfer_fds($recvmsg, 0 .. 3);
