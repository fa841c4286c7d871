# Gives the broker the view of the file system that mounts would give it. `backends/landlock/view.ts` builds the table.
#
# `resolve_path` can race with a rename, so it decides nothing: `get_real_path` checks the descriptor that was opened.
use strict;
our (%config, %SYSCALLS, @open_fds, $AT_FDCWD, $O_PATH, $O_NOFOLLOW, $TYPE_DIRECTORY);
my ($ENOENT, $EACCES, $EBUSY, $EXDEV, $EROFS, $ELOOP, $MAX_SYMLINKS) = (2, 13, 16, 18, 30, 40, 40);
my $RESOLVE_NO_SYMLINKS = 4;

my (%rules, %paths_by_source, %is_ancestor, %is_source_ancestor, %is_pinned);
my %symlinks = @{ $config{symlink} // [] };
add_rules(@{ $config{rule} });
$is_ancestor{$_} = 1 for map { list_ancestors($_) } keys %symlinks, grep { $rules{$_}{kind} ne 'hide' } keys %rules;

open my $rule_file, '<', $config{liveMasks}[0] or die "open $config{liveMasks}[0]: $!\n";
my $rule_text = '';

sub add_rules {
  while (my ($path, $kind, $source) = splice @_, 0, 3) {
    $rules{$path} = { path => $path, kind => $kind, source => $source };
    $is_pinned{$_} = 1 for $path, list_ancestors($path);
    next if $source eq $path;
    $paths_by_source{$source} //= $path;
    $is_source_ancestor{$_} = 1 for list_ancestors($source);
  }
}

# Adds the masks that `backends/landlock/live-masks.ts` has appended since the last call.
sub read_new_rules {
  1 while sysread $rule_file, $rule_text, 65536, length $rule_text;
  add_rules($1 . '', $2 . '', $3 . '') while $rule_text =~ s/^([^\0]*)\0([^\0]*)\0([^\0]*)\0//;
}

# Returns the ancestors of $path, deepest first. The root is the empty string.
sub list_ancestors {
  my ($path, @ancestors) = @_;
  push @ancestors, $path while $path =~ s{/[^/]*\z}{}s;
  return @ancestors;
}

# Returns the key of %$table that is $path or its deepest ancestor.
sub find_prefix {
  my ($table, $path) = @_;
  until (exists $table->{$path}) {
    my $end = rindex $path, '/';
    return undef if $end < 0;
    $path = substr $path, 0, $end;
  }
  return $path;
}

sub find_rule { $rules{ find_prefix(\%rules, $_[0]) // return undef } }

# Returns undef if the sandbox has nothing at $path.
sub to_host_path {
  my ($path) = @_;
  return $path if $symlinks{$path};
  my $rule = find_rule($path);
  return $rule->{source} . substr $path, length $rule->{path} if $rule && ($rule->{kind} ne 'hide' || $rule->{path} eq $path);
  return undef unless $is_ancestor{$path};
  return -d "$path/" ? "$path/" : $config{emptyDirectory}[0];
}

# A source is also reachable at its host path, where the kernel can execute its files.
sub to_sandbox_path {
  my ($host_path) = @_;
  my $source = find_prefix(\%paths_by_source, $host_path) // return $host_path;
  return (to_host_path($host_path) // '') eq $host_path ? $host_path : $paths_by_source{$source} . substr $host_path, length $source;
}

# Returns the sandbox's path of $fd. Fails if the sandbox may not open it.
sub get_real_path {
  my ($fd) = @_;
  my $host_path = get_host_path($fd);
  # A masked file that was replaced has this suffix, and must still match its rule. A hook can give it to a directory.
  $host_path = $1 if $host_path =~ /^(.*) \(deleted\)\z/s && !$rules{$host_path} && get_type($fd, '') != $TYPE_DIRECTORY;
  return $host_path if $host_path =~ /^pipe:/;
  my $path = to_sandbox_path($host_path) =~ s{^/\z}{}r;
  my $rule = find_rule($path);
  # A directory that only leads to a rule shows nothing but names.
  return $path if !$rule && $is_ancestor{$path} || $host_path eq $config{emptyDirectory}[0];
  return $rule && $rule->{kind} ne 'hide' && to_host_path($path) eq $host_path ? $path : fail_call($EACCES);
}

# Returns the sandbox's path of $location, without symlinks. Paths in /proc are left to the kernel.
sub resolve_path {
  my ($location, $follows_last) = @_;
  my ($directory_fd, $argument) = @$location;
  my $path = $argument =~ m{^/} ? '' : to_sandbox_path(get_host_path($directory_fd)) =~ s{^/\z}{}r;
  $argument = to_sandbox_path($argument) if $argument =~ m{^/};
  my $joined_path = $argument =~ m{^/} ? $argument : "$path/$argument";
  return $joined_path if is_resolved($joined_path, $follows_last);
  my @names = split m{/}, $argument, -1;
  my $symlink_count = 0;
  while (defined(my $name = shift @names)) {
    $path =~ s{/[^/]*\z}{}s if $name eq '..';
    next if $name =~ /^\.{0,2}\z/;
    return join '/', '/proc', @names if "$path/$name" eq '/proc';
    my $child = "$path/$name";
    my $target = @names || $follows_last ? $symlinks{$child} // read_link($AT_FDCWD, to_host_path($child) // '') : undef;
    $path = $child, next unless defined $target;
    fail_call($ELOOP) if ++$symlink_count > $MAX_SYMLINKS;
    $path = '' if $target =~ m{^/};
    unshift @names, split m{/}, $path eq '' ? to_sandbox_path($target) : $target, -1;
  }
  return $path;
}

# Tests with one call whether a rule covers $path, and no component of it is a dot or a symlink. Most paths are so.
sub is_resolved {
  my ($path, $follows_last) = @_;
  my $rule = $path !~ m{/\.{0,2}(?:/|\z)} && find_rule($path);
  return 0 if !$rule || $rule->{kind} eq 'hide';
  my $options = pack 'Q3', $O_PATH | ($follows_last ? 0 : $O_NOFOLLOW), 0, $RESOLVE_NO_SYMLINKS;
  my $fd = syscall $SYSCALLS{openat2}, $AT_FDCWD, $rule->{source} . substr($path, length $rule->{path}), $options, length $options;
  return $fd < 0 ? $! == $ENOENT : push @open_fds, $fd;
}

sub open_location {
  my ($location, $flags) = @_;
  # After `chdir`, the caller's directory can be the host's one that a rule replaces.
  return $location->[0] if $location->[1] eq '' && get_type($location->[0], '') != $TYPE_DIRECTORY;
  return open_path(resolve_path($location, !($flags & $O_NOFOLLOW)), $location->[1]);
}

# Opens the resolved $path as O_PATH. $argument is the caller's spelling, which may require a directory.
sub open_path {
  my ($path, $argument) = @_;
  my $suffix = $argument =~ m{/\.?\z} ? '/' : '';
  my $fd = eval { open_at($AT_FDCWD, (to_host_path($path) // fail_call($ENOENT)) . $suffix, $O_PATH | $O_NOFOLLOW) };
  # `realpath` inspects each ancestor of a source.
  return $fd // ($is_source_ancestor{$path} ? open_at($AT_FDCWD, $path, $O_PATH) : die $@);
}

sub is_writable { $_[0] =~ /^pipe:/ || (find_rule($_[0]) // {})->{kind} =~ /^(write|private)\z/ }
sub check_writable { is_writable($_[0]) or fail_call($EROFS) }

# A rule applies to a path, so it would not follow its file or directory as a mount does.
sub check_movable {
  my $path = get_entry_path($_[0]);
  refuse_path($path) if $is_pinned{$path};
}

# The entry at a rule's path is not the rule's source. It may be a host file that the rule covers.
sub check_removable { fail_call($EBUSY) if $rules{ get_entry_path($_[0]) } }

sub check_same_mount { find_rule(get_real_path($_[0])) == find_rule(get_real_path($_[1])) or fail_call($EXDEV) }

# A rule's path must appear in its directory. A hook may have planted a symlink there, which is removed.
sub create_mount_points {
  for my $path (sort keys %is_ancestor, grep { $rules{$_}{kind} ne 'hide' && !$is_ancestor{$_} } keys %rules) {
    my ($parent, $name) = $path =~ m{^(.*)/(.*)\z}s or next;
    next if (find_rule($parent) // {})->{kind} ne 'private';
    # Another run that shares the directory can replace one of its ancestors.
    sysopen my $directory, to_host_path($parent), $O_PATH or next;
    next if get_host_path(fileno $directory) ne to_host_path($parent);
    my $entry = '/proc/self/fd/' . fileno($directory) . "/$name";
    unlink $entry if -l $entry;
    $rules{$path} && !-d $rules{$path}{source} ? sysopen my $file, $entry, 0301 : mkdir $entry;
  }
}

1;
