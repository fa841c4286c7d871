# Shared by launch.pl and client.pl. Like them, it loads no module, because that would double Perl's startup time.

# Returns the file that execvp would run for $program.
sub resolve_program {
  my ($program) = @_;
  return $program if $program =~ m{/};
  -f && -x _ and return $_ for map { ($_ eq '' ? '.' : $_) . "/$program" } split /:/, $ENV{PATH}, -1;
  return '';
}

sub read_process_file {
  open my $file, '<', "/proc/self/$_[0]" or die;
  local $/;
  return <$file>;
}

# Describes all that an interpreter started now as @argv would inherit, and that a takeover cannot replace.
sub describe_start {
  my @argv = @_;
  my @user_packages;
  if ($argv[0] =~ /python[^\/]*\z/ && opendir my $library, "$ENV{HOME}/.local/lib") {
    @user_packages = map { $_, (stat "$ENV{HOME}/.local/lib/$_/site-packages")[10] } sort grep /^python/, readdir $library;
  }
  return join "\0", resolve_program($argv[0]), @argv, @user_packages,
    readlink('/proc/self/cwd'), (stat '.')[0, 1], getpriority(0, 0), read_process_file('limits'),
    read_process_file('status') =~ /^(?:Umask|[UG]id|SigBlk|SigIgn|CapEff|Seccomp_filters|Cpus_allowed):.*/mg;
}

# Returns this process's group id and session id.
sub describe_group { join ' ', read_process_file('stat') =~ /.*\) \S \d+ (\d+) (\d+)/s }

# Closes a descriptor that has no Perl handle.
sub close_descriptor { open my $handle, '<&=', $_[0] or return; close $handle }

1;
