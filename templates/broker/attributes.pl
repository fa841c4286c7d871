# The brokered calls that change a file's times, owner or extended attributes. `main.pl` made /proc the working directory.
use strict;
our ($proc_fd, $caller_pid, $AT_FDCWD, $O_NOFOLLOW);
my ($AT_SYMLINK_NOFOLLOW, $AT_EMPTY_PATH, $E2BIG, $EINVAL, $MAX_VALUE_BYTES) = (0x100, 0x1000, 7, 22, 65536);

our %ATTRIBUTE_HANDLERS = (
  utimensat => sub { set_times(open_timed_file(@_[0, 1, 3]), $_[2] && read_memory($_[2], 32)) },
  futimesat => sub { set_times(open_timed_file(@_[0, 1], 0), read_timevals($_[2])) },
  utimes => sub { set_times(open_target($AT_FDCWD, $_[0], 0), read_timevals($_[1])) },
  utime => sub { set_times(open_target($AT_FDCWD, $_[0], 0), $_[1] && pack '(q x8)2', unpack 'q2', read_memory($_[1], 16)) },
  fchownat => sub { change_owner(open_target(@_[0, 1, 4]), @_[2, 3]) },
  map_variants(chown => \&change_owner),
  map_variants(setxattr => \&set_attribute),
  map_variants(removexattr => \&remove_attribute),
);

# Returns the handlers of $name, which follows a symlink, of its `l` variant, which does not, and of its `f` variant.
sub map_variants {
  my ($name, $handler) = @_;
  return (
    $name => sub { $handler->(open_target($AT_FDCWD, shift, 0), @_) },
    "l$name" => sub { $handler->(open_target($AT_FDCWD, shift, $AT_SYMLINK_NOFOLLOW), @_) },
    "f$name" => sub { $handler->(open_caller_fd(shift), @_) },
  );
}

sub open_target {
  my ($caller_fd, $address, $flags) = @_;
  return open_location(read_location($caller_fd, $address, $flags & $AT_EMPTY_PATH), $flags & $AT_SYMLINK_NOFOLLOW ? $O_NOFOLLOW : 0);
}

# A null path means the descriptor itself.
sub open_timed_file { $_[1] ? open_target(@_) : open_caller_fd($_[0]) }

# Returns the two `struct timeval` at $address as `struct timespec`, or 0 for the current time.
sub read_timevals {
  my ($address) = @_;
  return 0 unless $address;
  my @fields = unpack 'q4', read_memory($address, 32);
  $_ = $_ >= 0 && $_ < 1_000_000 ? $_ * 1000 : fail_call($EINVAL) for @fields[1, 3];
  return pack 'q4', @fields;
}

sub set_times {
  my ($fd, $times) = @_;
  check_fd($fd);
  complete_call('utimensat', $proc_fd, "self/fd/$fd", $times, 0);
}

sub change_owner {
  my ($fd, $uid, $gid) = @_;
  check_fd($fd);
  complete_call('fchownat', $fd, '', translate_id('uid', $uid), translate_id('gid', $gid), $AT_EMPTY_PATH);
}

# An ordinary user's processes are in a child of the broker's user namespace, where they have other ids.
sub translate_id {
  my ($kind, $id) = ($_[0], $_[1] & 0xffffffff);
  return $id if $id == 0xffffffff || read_link($proc_fd, "$caller_pid/ns/user") eq read_link($proc_fd, 'self/ns/user');
  for (split /\n/, read_caller_file("${kind}_map")) {
    my ($first, $parent_first, $count) = split;
    return $parent_first + $id - $first if $id >= $first && $id < $first + $count;
  }
  fail_call($EINVAL);
}

sub set_attribute {
  my ($fd, $name_address, $value_address, $size, $flags) = @_;
  fail_call($E2BIG) if $size > $MAX_VALUE_BYTES;
  my ($name, $value) = (read_string($name_address), read_memory($value_address, $size));
  check_fd($fd);
  complete_call('setxattr', "self/fd/$fd", $name, $value, $size, $flags);
}

sub remove_attribute {
  my ($fd, $name) = ($_[0], read_string($_[1]));
  check_fd($fd);
  complete_call('removexattr', "self/fd/$fd", $name);
}

1;
