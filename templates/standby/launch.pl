# Starts each standby interpreter, then becomes the hook's command. The command inherits one socket for each standby,
# whose other end is the standby's start barrier. client.pl describes the messages.
require(__FILE__ =~ s/launch\.pl$/identity.pl/r);
my ($AF_UNIX, $SOCK_SEQPACKET, $MSG_DONTWAIT, $F_DUPFD, $BARRIER_FD) = (1, 5, 0x40, 0, 3);
# Shell scripts commonly lock descriptors 200 and 201.
my $FIRST_CHANNEL_FD = 230;
my ($sendmsg, $standby_count) = splice @ARGV, 0, 2;

sub shift_list { my $length = shift @ARGV; return splice @ARGV, 0, $length }

# Each edit is NAME=VALUE, or NAME to delete the variable.
sub edit_environment { /=/ ? ($ENV{$`} = $') : delete $ENV{$_} for @_ }

sub execute_standby {
  my ($standby, $socket) = @_;
  edit_environment(@{ $standby->{edits} });
  my @argv = @{ $standby->{argv} };
  chdir $standby->{cwd} and resolve_program($argv[0]) eq $standby->{path} or exit;
  my @fields = ($$, $sendmsg, scalar @argv, $standby->{pattern}, describe_start(@argv), describe_group(), %ENV);
  send $socket, pack('(N/a)*', 'offer', @fields), $MSG_DONTWAIT or exit;
  edit_environment(@{ $standby->{preload} });
  fcntl $socket, $F_DUPFD, $BARRIER_FD;
  exec { $standby->{path} } @argv or exit;
}

# Runs as the standby's parent, and reports its wait status.
sub monitor_standby {
  my ($standby, $socket) = @_;
  open STDIN, '<', '/dev/null';
  open $_, '>', '/dev/null' for STDOUT, STDERR;
  my $pid = fork // exit;
  execute_standby($standby, $socket) if $pid == 0;
  $SIG{$_} = 'IGNORE' for qw(HUP INT QUIT TERM USR1 USR2 ALRM);
  waitpid $pid, 0;
  send $socket, "status $?", 0;
  exit;
}

my %channels;
for (1 .. $standby_count) {
  my %standby = map { $_ => shift @ARGV } qw(path cwd pattern);
  $standby{$_} = [shift_list()] for qw(edits preload argv);
  socketpair my $client_socket, my $socket, $AF_UNIX, $SOCK_SEQPACKET, 0 or next;
  my $pid = fork // next;
  if ($pid == 0) {
    close $client_socket;
    close_descriptor($_) for $BARRIER_FD, keys %channels;
    # After the second fork, the command has no child that it did not start.
    exit if fork // 1;
    monitor_standby(\%standby, $socket);
  }
  waitpid $pid, 0;
  my $fd = fcntl $client_socket, $F_DUPFD, $FIRST_CHANNEL_FD or next;
  $channels{$fd} = readlink "/proc/self/fd/$fd";
}
$ENV{HOOKCELL_STANDBY_CHANNELS} = join ' ', %channels;
exec { $ARGV[0] } @ARGV or die "$ARGV[0]: $!\n";
