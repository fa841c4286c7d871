#!/usr/bin/perl
# Runs in place of an interpreter that the hook starts. If a standby was started in the same way, passes it this
# process's arguments, environment and standard streams, and ends as it does. Otherwise executes the real interpreter.
#
# A standby's socket carries its offer, the client's request, "+" once the standby has accepted, and its wait status.
my ($link_directory, $link_name) = $0 =~ m{(.*)/(.*)};
require '/run/hookcell/standby/identity.pl';
my ($MSG_PEEK, $MSG_DONTWAIT, $MSG_NOSIGNAL, $EINTR, $SIGKILL, $O_ASYNC) = (2, 0x40, 0x4000, 4, 9, 0x2000);
my ($F_SETFL, $F_SETLK, $F_SETOWN, $F_SETSIG, $F_WRLCK) = (4, 6, 8, 10, 1);
my ($MAX_OFFER_BYTES, $MAX_REQUEST_BYTES) = (262144, 65536);
# The variables that an interpreter, a version manager or libc may read at startup.
my $STARTUP_VARIABLE = qr/^(PYTHON|NODE_(?!ENV$)|HOOKCELL_|LD_|LC_|LANG|TZ|UV_|ICU_|OPENSSL|SSL_|MALLOC|GLIBC|PYENV|ASDF|MISE|XDG_|(PATH|HOME|TERM|\w+_COLORS?)$)/;

my $program = delete $ENV{HOOKCELL_STANDBY_PROGRAM} // $link_name;
my %channels = split ' ', delete $ENV{HOOKCELL_STANDBY_CHANNELS};
delete @ENV{qw(PERL_BADLANG HOOKCELL_STANDBY_PROGRAMS)};
$ENV{PATH} = join ':', grep { $_ ne $link_directory } split /:/, $ENV{PATH}, -1 if exists $ENV{PATH};
$ENV{_} = resolve_program($program) if $ENV{_} eq $0;
my @argv = ($program, @ARGV);
my $group = describe_group();
# The standby then starts a session too, and its whole group gets the signals of this one.
my $is_detached = $group eq "$$ $$";
# The hook may have reused a channel's descriptor.
my @channel_fds = grep { readlink("/proc/self/fd/$_") eq $channels{$_} } sort keys %channels;

# If a standard stream was closed, Perl has opened this script on its descriptor.
close $_ for grep { readlink('/proc/self/fd/' . fileno $_) eq readlink $0 } \*STDIN, \*STDOUT, \*STDERR;

sub has_only_standard_streams {
  opendir my $directory, '/proc/self/fd' or return;
  my %is_channel = map { $_ => 1 } @channel_fds;
  my @fds = grep { /\d/ && !$is_channel{$_} } readdir $directory;
  return "@fds" eq '0 1 2 3' && fileno $directory == 3 && !(-t STDIN || -t STDOUT || -t STDERR);
}

# Returns the request that turns the standby of an offer into this start, or nothing if no request can.
sub build_request {
  my ($word_count, $argument_pattern, $description, $standby_group, %standby_env) = @_;
  return if !$is_detached && $group ne $standby_group || $description ne describe_start(@argv[0 .. $word_count - 1]);
  my @arguments = @argv[$word_count .. $#argv];
  return if @arguments && $arguments[0] !~ /$argument_pattern/;
  my @edits = grep { !exists $ENV{$_} } keys %standby_env;
  push @edits, map { "$_=$ENV{$_}" } grep { !exists $standby_env{$_} || $standby_env{$_} ne $ENV{$_} } keys %ENV;
  return if grep { s/=.*//sr =~ $STARTUP_VARIABLE } @edits;
  my $request = join "\0", $$, $is_detached, scalar @arguments, @arguments, @edits;
  return length $request < $MAX_REQUEST_BYTES && utf8::decode(my $text = $request) ? $request : ();
}

# Sends $request, with descriptors 0, 1 and 2 as SCM_RIGHTS.
sub send_request {
  my ($socket, $sendmsg, $request) = @_;
  my $vector = pack 'P Q', $request, length $request;
  my $rights = pack 'Q i i i3 x4', 28, 1, 1, 0, 1, 2;
  my $message = pack 'x16 P Q P Q x8', $vector, 1, $rights, length $rights;
  return syscall($sendmsg + 0, fileno $socket, $message, $MSG_NOSIGNAL) > 0;
}

# Returns the first message that matches $pattern, or an empty string at EOF.
sub wait_for_message {
  my ($socket, $pattern) = @_;
  while (1) {
    my $length = sysread $socket, my $message, 64;
    return $message if $length && $message =~ $pattern;
    return '' unless $length || !defined $length && $! == $EINTR;
  }
}

# Returns a pipe whose closing sends SIGKILL to $pid. That covers the signals that this process cannot forward.
sub create_kill_pipe {
  my ($pid) = @_;
  pipe my $reader, my $writer or die;
  for ($reader, $writer) {
    fcntl $_, $F_SETOWN, $pid + 0 and fcntl $_, $F_SETSIG, $SIGKILL and fcntl $_, $F_SETFL, $O_ASYNC or die;
  }
  return ($reader, $writer);
}

# Returns only if the standby on $fd has run none of the hook's code.
sub take_over_standby {
  my ($fd) = @_;
  open my $socket, '+<&', $fd or return;
  recv $socket, my $offer, $MAX_OFFER_BYTES, $MSG_PEEK | $MSG_DONTWAIT;
  my ($type, $pid, $sendmsg, @start) = unpack '(N/a)*', $offer;
  return if $type ne 'offer';
  my $request = build_request(@start) // return;
  # Concurrent clients share the socket. Only the holder of this lock reads from it.
  fcntl $socket, $F_SETLK, my $lock = pack 's x30', $F_WRLCK or return;
  recv $socket, my $claimed_offer, $MAX_OFFER_BYTES, $MSG_DONTWAIT;
  return if $claimed_offer ne $offer;

  my @kill_pipe = create_kill_pipe($pid);
  my @signals = qw(HUP INT QUIT ABRT USR1 USR2 PIPE ALRM TERM CONT WINCH);
  local @SIG{@signals} = (sub { $is_detached && kill $_[0], -$pid or kill $_[0], $pid }) x @signals;
  send_request($socket, $sendmsg, $request) && wait_for_message($socket, qr/^\+\z/) or return;
  fcntl $_, $F_SETOWN, -$pid for $is_detached ? @kill_pipe : ();
  close $_ for STDIN, STDOUT, STDERR;
  my $status = wait_for_message($socket, qr/^status \d+\z/) =~ /(\d+)/ ? $1 : $SIGKILL;
  # The rest of its group outlives it.
  fcntl $_, $F_SETFL, 0 for @kill_pipe;
  $SIG{$_} = 'DEFAULT' for @signals, 'FPE';
  kill $status & 127, $$ if $status & 127;
  exit $status >> 8;
}

if (has_only_standard_streams()) {
  eval { take_over_standby($_) } for @channel_fds;
}
close_descriptor($_) for @channel_fds;
exec { $program } @argv;
warn "$program: $!\n";
exit 127;
