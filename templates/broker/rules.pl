# Decides which paths are protected. `hooks/sandbox/broker/config.ts` describes the config.
use strict;
our (%config, $report, %SYSCALLS, @open_fds, $AT_FDCWD, $O_PATH, $O_NOFOLLOW);
our ($TYPE_DIRECTORY, $TYPE_SYMLINK) = (4, 10);
my ($EXDEV, $EROFS, $LOCK_SH, $LOCK_EX, $LOCK_UN) = (18, 30, 1, 2, 8);
my ($MAX_SCANNED_ENTRIES, $MAX_CACHED_DIRECTORIES, $MAX_REPORT_BYTES) = (100_000, 10_000, 4096);

# Names are compared without case, as some file systems do.
my ($protected_name, $protected_path, $parent_path) = map { qr/$config{$_}[0]/si } qw(name path parent);
my $dependency_path = qr/$config{dependency}[0]/;
my %host_paths = @{ $config{mount} // [] };
my %fixed_paths = map { lc, 1 } @{ $config{fixedPath} };
my %fixed_ancestors;
for my $path (keys %fixed_paths) { $fixed_ancestors{ substr $path, 0, $-[0] } = 1 while $path =~ m{/}g }
my $state_directory = $config{stateDirectory}[0];
my (%directory_cache, %reported_paths, $report_bytes, $is_locked, $is_host_write, $scanned_count);
open my $lock, '<', $state_directory;

# Returns undef if writes to $path do not reach the host. `relative` is the part of $path below its writable mount.
sub classify_path {
  my ($path) = @_;
  my ($host_path, $parent, %result) = $host_paths{$path};
  if (defined $host_path) {
    return undef if $host_path eq '-';
    %result = (host_path => $host_path, relative => '');
  } else {
    my ($directory, $name) = $path =~ m{^(.*)/([^/]*)\z}s or return undef;
    %directory_cache = () if keys %directory_cache > $MAX_CACHED_DIRECTORIES;
    $parent = ($directory_cache{$directory} //= [classify_path($directory)])->[0] or return undef;
    %result = (%$parent, host_path => "$parent->{host_path}/$name", relative => "$parent->{relative}/$name");
    $result{is_dependency} ||= $directory =~ $dependency_path;
    # No package ships a repository, whose config runs programs as soon as a prompt or an editor asks for its status.
    $result{is_protected} ||= $result{is_dependency} ? lc $name eq '.git' : $name =~ $protected_name && $result{relative} =~ $protected_path;
  }
  $result{is_protected} ||= $fixed_paths{ lc $result{host_path} };
  return \%result;
}

sub refuse_path {
  my ($path, $errno) = @_;
  # The limit keeps the pipe from filling.
  syswrite $report, "$path\0" if !$reported_paths{$path} && ($report_bytes += 1 + length $path) <= $MAX_REPORT_BYTES && ++$reported_paths{$path};
  fail_call($errno // $EROFS);
}

# Another sandbox's broker must not rename a directory between a check and its call. Returns the path that $get_path
# returns while the lock is held, or undef if writes to it do not reach the host.
sub lock_path {
  my ($get_path, $is_exclusive) = @_;
  my $path = $get_path->();
  check_writable($path);
  return undef unless classify_path($path);
  $is_host_write = 1;
  return $path if $is_locked;
  $is_locked = flock $lock, $is_exclusive || is_repository_entry($path) ? $LOCK_EX : $LOCK_SH;
  check_writable($path = $get_path->());
  return $path;
}

# Whether the current call has locked a path that reaches the host.
sub is_host_write { $is_host_write }

sub release_lock {
  flock $lock, $LOCK_UN if $is_locked;
  ($is_locked, $is_host_write, $scanned_count) = (0, 0, 0);
}

sub check_path {
  my ($path) = @_;
  refuse_path($path) if defined $path && (classify_path($path) // {})->{is_protected};
}

# Like `check_path`, for a call that creates or changes $path.
sub check_write {
  my ($path) = @_;
  return unless defined $path;
  check_path($path);
  check_repository($path);
}

# A symlink at $path gives the content of $target a second name, and a later write to $target does not reveal it.
sub check_symlink {
  my ($path, $target) = @_;
  my $link = classify_path($path) or return;
  refuse_path($path) if $link->{is_protected} || $fixed_ancestors{ lc $link->{host_path} };
  return if $link->{is_dependency};
  refuse_path($path) if $link->{relative} =~ $parent_path;
  my $target_path = $target =~ m{^/} ? $target : $path =~ s{[^/]*\z}{$target}r;
  # The sandbox's HOME and /tmp are in the state directory, which only the host can see.
  my $normal_path = $target_path =~ s{/(?:\.?/)+}{/}gr;
  1 while $normal_path =~ s{(?:^|/(?!\.\./)[^/]+)/\.\.(?=/|\z)}{};
  refuse_path($path) if index("$normal_path/", "$state_directory/") == 0;
  # Any path can be created in a dependency directory later, so only another one may lead there.
  return if is_dependency($path);
  refuse_path($path) if grep({ $_ =~ $dependency_path } split m{/}, $target) || is_dependency(resolve_prefix($target_path));
}

sub is_dependency { (classify_path("$_[0]/-") // {})->{is_dependency} }

# Returns the real path of the longest prefix of $path that exists.
sub resolve_prefix {
  my ($path) = @_;
  my $fd;
  $path =~ s{/[^/]*\z}{} or fail_call(${$@}) until defined($fd = eval { open_location([$AT_FDCWD, "$path/."], 0) });
  return get_real_path($fd);
}

# Checks the entry $name of $directory_fd and its descendants, as if the entry were at each of @paths.
sub check_tree {
  my ($directory_fd, $name, @paths) = @_;
  check_path($_) for @paths;
  my $type = get_type($directory_fd, $name);
  check_symlink($paths[0], read_link($directory_fd, $name) // fail_call($!)) if $type == $TYPE_SYMLINK;
  return if $type != $TYPE_DIRECTORY || !grep { can_contain_protected_path($_) } @paths;
  my $fd_count = @open_fds;
  my $fd = open_at($directory_fd, $name, $O_NOFOLLOW);
  for my $child (list_directory($fd)) {
    # After EXDEV, `mv` copies the directory, and each entry is checked then.
    fail_call($EXDEV) if ++$scanned_count > $MAX_SCANNED_ENTRIES;
    check_tree($fd, $child, map { "$_/$child" } @paths);
  }
  syscall $SYSCALLS{close}, $_ for splice @open_fds, $fd_count;
}

sub can_contain_protected_path {
  my $child = classify_path("$_[0]/-") or return 0;
  return !$child->{is_dependency} || $fixed_ancestors{ lc classify_path($_[0])->{host_path} };
}

1;
