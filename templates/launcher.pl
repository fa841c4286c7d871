#!/usr/bin/perl -TC0
# Sends one hook event to hookcell's daemon, and starts the daemon if none answers.
# Written by `hookcell install`. Perl starts in a millisecond, and -TC0 makes it ignore PERL5OPT, PERL5LIB and PERL_UNICODE.
my @resident = ({{resident}});
my %daemon_env = ({{environment}});
my $timeout = 15; # seconds without a heartbeat; the daemon sends one each second

# `die` would exit with errno, and an agent reads exit code 2 as a hook's refusal.
sub fail { print STDERR @_, "\n"; exit 1 }

sub untaint { $_[0] =~ /(.*)/s; $1 }

# The layer `:unix` omits the buffer, and three system calls for each file.
sub read_proc {
  open my $file, '<:unix', "/proc/$_[0]" or return '';
  sysread $file, my $text, 65536;
  $text;
}

binmode $_ for STDIN, STDOUT, STDERR;
my ($cwd, $payload, $request) = (readlink('/proc/self/cwd') // '', do { local $/; scalar <STDIN> });

sub build_request {
  # Finds the nearest ancestor that has the name of the agent in `--host`, and the device number of the nearest terminal.
  # An agent can start its hooks in a new session, which has none.
  my ($pid, $agent_pid, $terminal) = ('self', 0, 0);
  until ($agent_pid && $terminal) {
    ($pid, my $device) = read_proc("$pid/stat") =~ /.*\) \S (\d+) \S+ \S+ (\d+)/ or last;
    $terminal ||= $device;
    $agent_pid ||= $pid if !$agent_pid && read_proc("$pid/cmdline") =~ m{(^|/)\Q$ARGV[2]\E[\w.-]*\0};
  }
  my $header = join "\0", $cwd, @ARGV, "HOOKCELL_TERMINAL=$terminal", "HOOKCELL_AGENT_PID=$agent_pid", '',
    map "$_=$ENV{$_}", sort keys %ENV;
  pack 'N/a N/a', $header, $payload;
}

# Hooks inherit these process attributes from the daemon, so each distinct set has its own socket.
my $attributes = join ' ', getpriority(0, 0), map(readlink "/proc/self/ns/$_", qw(mnt net pid user)),
  map(read_proc("self/$_"), qw(limits cgroup oom_score_adj)),
  read_proc('self/status') =~ /^(?:Umask|Uid|Gid|Groups|Cap\w+|NoNewPrivs|Seccomp\w*|Cpus_allowed):(.*)/mg;
my $hash = 0;
$hash = ($hash * 1000003 + $_) % 4294967291 for unpack 'N*', untaint "$attributes\0\0\0" =~ tr/ //sr;
my $socket = join '-', {{version}}, $hash;

# Each tick interrupts the blocking call. Ticks are counted instead of time, so a suspension of any length counts as one.
my ($silent_ticks, $lock, $unresponsive_inode);
$SIG{PIPE} = sub {};
$SIG{ALRM} = sub { $silent_ticks++; alarm 1 };
sub should_retry_call { $! == 4 && $silent_ticks < $timeout } # EINTR

sub print_response {
  alarm 0;
  if ($ARGV[-1] eq '--rewake' && length $_[0]) { print STDERR $_[0]; exit 2 }
  print $_[0];
  exit;
}

# Prints the answer and exits. Returns whether the daemon accepted the event, if the daemon exits or times out instead.
sub send_request {
  my ($peer, $offset, $reply) = (shift, 0, '');
  $silent_ticks = 0;
  # Meanwhile, the daemon accepts the connection on another CPU.
  $request //= build_request;
  while ($offset < length $request && $silent_ticks < $timeout) {
    $offset += syswrite($peer, $request, length $request, $offset) // (should_retry_call() ? 0 : last);
  }
  while ($silent_ticks < $timeout) {
    (sysread($peer, $reply, 65536, length $reply) // (should_retry_call() ? next : 0)) or last;
    ($lock, $silent_ticks) = (undef, 0);
    print_response $1 if $reply =~ /\0(.*)\0/s;
    # Each heartbeat after the first is forwarded as a space, which fails once the agent has exited.
    length $reply == 1 or syswrite STDOUT, ' ' or exit 1;
  }
  fail 'hookcell exited without an answer. ', $1 if $reply =~ /^ *([^ \0].*)/s;
  length $reply || $silent_ticks >= $timeout;
}

sub send_to_running_daemon {
  my $inode = (stat $socket)[1];
  return if !$inode || $inode == $unresponsive_inode;
  socket my $peer, 1, 1, 0;
  connect $peer, pack 'S Z*', 1, $socket or return;
  undef $lock;
  my $accepted = send_request $peer;
  # Other launchers use that daemon, so it is not killed: a new one takes over the socket, and the old one drains.
  $unresponsive_inode = $inode if $silent_ticks >= $timeout;
  $accepted;
}

my $directory = ($daemon_env{XDG_STATE_HOME} // "$daemon_env{HOME}/.local/state") . '/hookcell/gateway';
alarm 1;
my $first_attempt = chdir($directory) && send_to_running_daemon() ? 2 : 1;

# Compiling the rest takes a tenth of this script's time, and most events do not need it.
eval untaint join '', <DATA>;
fail $@ || "hookcell exited, or sent no heartbeat for $timeout s, on both attempts.";
__DATA__
sub send_to_new_daemon {
  socketpair my $launcher_end, my $daemon_end, 1, 1, 0;
  unless (fork // fail "hookcell cannot start: $!") {
    setpgrp;
    open STDIN, '<&', $daemon_end;
    open $_, '>&', $daemon_end for STDOUT, STDERR;
    # The daemon outlives the agent, so it must hold none of the agent's locks or pipes open.
    for (3 .. 1023) { open my $inherited, '<&=', $_ }
    %ENV = %daemon_env;
    exec @resident, $socket or fail "$resident[0]: $!";
  }
  close $daemon_end;
  send_request $launcher_end;
}

# The agent may exit during a wait for the lock.
$request //= build_request;
my $prefix;
unless (-d $directory) { mkdir $prefix .= "/$_", 0700 for split '/', $directory }
my $has_directory = chdir $directory;
ATTEMPT: for ($first_attempt .. 2) {
  ($lock, $silent_ticks) = (undef, 0);
  # In a burst, one launcher starts the daemon and holds the lock until its first heartbeat. That launcher may be
  # suspended, so the others also try the socket at each tick.
  while ($has_directory) {
    next ATTEMPT if send_to_running_daemon;
    last if $lock || $silent_ticks >= $timeout;
    open my $handle, '<', '.' or last;
    if (flock $handle, 2) { $lock = $handle } elsif ($! != 4) { last }
  }
  send_to_new_daemon;
}
