# A sandbox without the host's network gets no IP socket, since it has no network namespace. It gets a unix socket that
# it cannot connect, so that a program still reaches the `connect` that reveals its target. With a proxy, a stream
# socket is already connected to that proxy.
use strict;
our (%config, %HANDLERS, $AT_FDCWD, $O_PATH);
my ($AF_UNIX, $AF_NETLINK, $SOCK_STREAM, $SOCK_RAW, $SOCK_SEQPACKET) = (1, 16, 1, 3, 5);
my ($O_NONBLOCK, $O_CLOEXEC, $F_SETFL, $MAX_ADDRESS_BYTES) = (04000, 02000000, 4, 128);
my ($EACCES, $EINVAL, $EADDRINUSE, $EADDRNOTAVAIL, $ENETUNREACH) = (13, 22, 98, 99, 101);
my %is_proxied;    # By inode number.
my ($proxy_address) = map { pack 'H*', $_ } @{ $config{proxyAddress} // [] };
sysopen my $scratch_directory, $config{scratchDirectory}[0], $O_PATH or die "open $config{scratchDirectory}[0]: $!\n";

# An address has room for only a short path.
sub pack_unix_address { pack 'S Z*', $AF_UNIX, "/proc/self/fd/$_[0]/$_[1]" }

$HANDLERS{socket} = sub {
  my ($flags, $is_stream) = ($_[1], ($_[1] & 0xf) == $SOCK_STREAM);
  socket my $socket, $AF_UNIX, $is_stream ? $SOCK_STREAM : $SOCK_SEQPACKET, 0 or fail_call($!);
  if ($is_stream && $proxy_address) {
    connect $socket, pack_unix_address(fileno $scratch_directory, 'proxy') or fail_call($!);
    $is_proxied{ (stat $socket)[1] } = 1;
  }
  fcntl $socket, $F_SETFL, $flags & $O_NONBLOCK;
  send_fd(fileno $socket, $flags & $O_CLOEXEC);
};

$HANDLERS{connect} = sub {
  $proxy_address && read_memory($_[1], length $proxy_address) eq $proxy_address ? send_result(0, 0) : fail_call($ENETUNREACH);
};

# The caller's own `bind` could take an abstract name, to which the host's programs would connect. It gets a new socket.
$HANDLERS{bind} = sub {
  my ($caller_fd, $length) = map { $_ & 0xffffffff } @_[0, 2];
  fail_call($EINVAL) if $length < 4 || $length > $MAX_ADDRESS_BYTES;
  my $address = read_memory($_[1], $length);
  my ($family, $port, $path) = unpack 'S n @2 Z*', $address;
  # A client binds to any free port before it sends.
  return $port ? fail_call($EADDRNOTAVAIL) : send_result(0, 0) if $family != $AF_UNIX && $family != $AF_NETLINK;
  my $flags = oct((read_caller_file("fdinfo/$caller_fd") =~ /^flags:\s*(\d+)/m)[0]);
  socket my $socket, $family, $family == $AF_UNIX ? $SOCK_STREAM : $SOCK_RAW, 0 or fail_call($!);
  bind $socket, $family == $AF_UNIX ? prepare_socket_path($path) : $address or fail_call($!);
  fcntl $socket, $F_SETFL, $flags & $O_NONBLOCK;
  replace_fd($caller_fd, fileno $socket, $flags & $O_CLOEXEC);
};

# Returns the address at which the supervisor creates the socket that the caller names $path.
sub prepare_socket_path {
  my ($path) = @_;
  fail_call($EACCES) if $path eq '';
  my $entry = open_entry($path =~ m{^/} ? to_location($AT_FDCWD, $path) : [open_caller_fd($AT_FDCWD), $path]);
  fail_call($EADDRINUSE) if get_type(@$entry{qw(fd name)});
  check_write(lock_entry($entry));
  adopt_umask();
  validate_caller();
  return pack_unix_address(@$entry{qw(fd name)});
}

# curl rejects a connection whose addresses are not IP addresses.
$HANDLERS{getpeername} = $HANDLERS{getsockname} = sub {
  my ($caller_fd, $address, $length_address) = @_;
  return continue_call() unless %is_proxied && $is_proxied{ (get_status(open_caller_fd($caller_fd), ''))[1] };
  write_memory($address, substr pack('a16', $proxy_address), 0, unpack 'L', read_memory($length_address, 4));
  send_bytes($length_address, pack 'L', 16);
};

1;
