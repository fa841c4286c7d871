# Git takes a directory of any name for a repository if it has a HEAD, and runs the programs that its config and hooks
# name. So HEAD may not join those entries, and they may not be written beside a HEAD.
use strict;
our (%config, $AT_FDCWD, $TYPE_DIRECTORY);
my ($ENOENT, $ENOTDIR) = (2, 20);
my @ENTRY_NAMES = qw(config config.worktree commondir hooks);
my $entry_pattern = join '|', map { quotemeta } 'HEAD', @ENTRY_NAMES;
my %checkouts = map { $_, 1 } @{ $config{checkout} };

sub is_repository_entry { $_[0] =~ m{/(?:$entry_pattern)\z}io }

# Refuses to create or change $path if that would make or change a bare repository.
sub check_repository {
  my ($path) = @_;
  check_repository($1) if $path =~ m{^(.*/hooks)/[^/]*\z}si;
  return unless is_repository_entry($path);
  my ($directory, $name) = $path =~ m{^(.*)/([^/]*)\z}s;
  my $class = classify_path($directory) or return;
  # A grant names the directory, or the git directory that contains it.
  return if $class->{relative} eq '' && !$checkouts{$directory};
  return if substr($directory, 0, length($directory) - length $class->{relative}) =~ m{\.git(?:/|\z)};
  my $is_head = uc $name eq 'HEAD';
  # If the file system ignores case, the other entry is found under a spelling that git does not use.
  my $is_exact = grep { $_ eq $name } 'HEAD', @ENTRY_NAMES;
  for my $other_name ($is_head ? @ENTRY_NAMES : 'HEAD') {
    my $type = get_type($AT_FDCWD, "$directory/" . ($is_exact ? $other_name : ucfirst lc $other_name));
    refuse_path($directory) if $type ? $is_head || $type != $TYPE_DIRECTORY : $! != $ENOENT && $! != $ENOTDIR;
  }
}

1;
