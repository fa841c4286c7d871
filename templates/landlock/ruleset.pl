# Applies the two Landlock domains. The outer one limits where the supervisor writes for the command. The inner one lets
# the command itself only read and execute, so that every write goes through the supervisor.
use strict;
our (%config, %SYSCALLS, $AT_FDCWD, $O_PATH, $O_NOFOLLOW, $TYPE_DIRECTORY, $TYPE_SYMLINK);
my ($EXECUTE, $WRITE_FILE, $READ_FILE, $READ_DIR, $REMOVE_DIR, $TRUNCATE) = map { 1 << $_ } 0, 1, 2, 3, 4, 14;
my ($CREATE_RULESET_VERSION, $RULE_PATH_BENEATH, $SCOPE_SIGNAL) = (1, 1, 2);

my $abi = syscall $SYSCALLS{landlock_create_ruleset}, 0, 0, $CREATE_RULESET_VERSION;
die "Landlock is not available: $!\n" if $abi < 0;
# ABI 1 refuses every rename between two directories.
die "Expected Landlock ABI 2 (Linux 5.19) or later, got $abi\n" if $abi < 2;
my $all_access = ($abi >= 3 ? $TRUNCATE << 1 : $TRUNCATE) - 1;
my $read_access = $EXECUTE | $READ_FILE | $READ_DIR;
my %is_readable;    # By inode number and birth time.

# Returns the descriptor of the supervisor's ruleset.
sub create_supervisor_ruleset {
  my $write_access = $all_access & ~$read_access;
  my $ruleset_fd = create_ruleset($write_access);
  allow_path($ruleset_fd, $_, $write_access) for @{ $config{writable} }, @{ $config{scratchDirectory} };
  allow_path($ruleset_fd, s{/[^/]*\z}{}r, $REMOVE_DIR) for @{ $config{scratchDirectory} };
  return $ruleset_fd;
}

# Returns the descriptor of the command's ruleset.
sub create_command_ruleset {
  my %is_hidden = map { $_ => 1 } @{ $config{hidden} };
  my %contains_hidden = map { $_ => 1 } map { list_ancestors($_) } keys %is_hidden;
  my $ruleset_fd = create_ruleset($all_access);
  # A rule only allows, so a directory with a hidden descendant is allowed entry by entry.
  my @paths = @{ $config{readable} };
  while (defined(my $path = pop @paths)) {
    next if $is_hidden{$path};
    if (!$contains_hidden{$path}) { $is_readable{$_} = 1 for allow_path($ruleset_fd, $path, $read_access) }
    elsif (!-l $path && opendir my $directory, $path) { push @paths, map { /^\.\.?\z/ ? () : "$path/$_" } readdir $directory }
  }
  return $ruleset_fd;
}

# Whether the command's ruleset lets it execute $host_path.
sub is_executable { grep { $is_readable{ join ' ', (get_status($AT_FDCWD, $_ || '/'))[1, 2] } } $_[0], list_ancestors($_[0]) }

sub create_ruleset {
  my $attributes = pack 'Q3', $_[0], 0, $abi >= 6 ? $SCOPE_SIGNAL : 0;
  return require_syscall('landlock_create_ruleset', $attributes, length $attributes, 0);
}

sub restrict_self {
  my ($ruleset_fd) = @_;
  require_syscall('landlock_restrict_self', $ruleset_fd, 0);
  syscall $SYSCALLS{close}, $ruleset_fd;
}

# Returns the inode number and birth time of $path. Skips it if it is missing, or if a symlink has replaced it or one of
# its ancestors.
sub allow_path {
  my ($ruleset_fd, $path, $access) = @_;
  my $fd = syscall $SYSCALLS{openat}, $AT_FDCWD, "$path", $O_PATH | $O_NOFOLLOW;
  return if $fd < 0;
  my ($mode, @identity) = get_status($fd, '');
  my $type = $mode >> 12;
  $access &= $EXECUTE | $WRITE_FILE | $READ_FILE | $TRUNCATE if $type != $TYPE_DIRECTORY;
  # This fails for a file that Landlock cannot identify, such as a pipe, which then stays denied.
  my $is_added = $type != $TYPE_SYMLINK && get_host_path($fd) eq $path
    && syscall($SYSCALLS{landlock_add_rule}, $ruleset_fd, $RULE_PATH_BENEATH, pack('Q l', $access, $fd), 0) == 0;
  syscall $SYSCALLS{close}, $fd;
  return $is_added ? "@identity" : ();
}

1;
