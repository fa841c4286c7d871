#!/usr/bin/perl
# Removes hookcell's gateway from one agent's settings, and restores the hooks that `hookcell install` moved.
# Written by `hookcell install`. It needs neither Node nor hookcell, and no Perl module.
$ENV{PATH} = '/usr/bin:/bin';

# JSON with comments. An object keeps the order of its keys, and a scalar is its source text, so no value changes.
sub skip_space { /\G(?:\s+|\xEF\xBB\xBF|\/\/[^\n]*|\/\*.*?\*\/)+/gcs }

sub parse_value {
  skip_space;
  return $1 if /\G("[^"\\]*+(?:\\.[^"\\]*+)*+"|[-+.\w]+)/gc;
  my $end = /\G\[/gc ? qr/\G\]/ : /\G\{/gc ? qr/\G\}/ : die "unexpected text at byte ", pos // 0, "\n";
  my $container = substr($_, pos() - 1, 1) eq '[' ? [] : {};
  for (skip_space; !/$end/gc; skip_space, /\G,/gc, skip_space) {
    my $item = parse_value();
    if (ref $container eq 'ARRAY') { push @$container, $item; next }
    skip_space;
    /\G:/gc or die 'expected ":" at byte ', pos, "\n";
    set_value($container, decode_string($item), parse_value());
  }
  $container;
}

sub parse_json { local $_ = shift; pos = 0; parse_value }

sub format_json {
  my ($value, $indent) = @_;
  return $value unless ref $value;
  my ($inner, $colon) = defined $indent ? ("$indent  ", ': ') : (undef, ':');
  my ($open, $close, @items) = ref $value eq 'ARRAY'
    ? ('[', ']', map format_json($_, $inner), @$value)
    : ('{', '}', map encode_string($_) . $colon . format_json(get_value($value, $_), $inner), list_keys($value));
  @items ? $open . join(',', map "$inner$_", @items) . "$indent$close" : "$open$close";
}

my %ESCAPES = (b => "\b", f => "\f", n => "\n", r => "\r", t => "\t");

sub decode_string {
  my ($text) = $_[0] =~ /^"(.*)"\z/s or return undef;
  $text =~ s/\\(?:u(\w{4})|(.))/defined $1 ? do { utf8::encode(my $bytes = chr hex $1); $bytes } : $ESCAPES{$2} \/\/ $2/gesr;
}

sub encode_string { '"' . ($_[0] =~ s/(["\\])|([\0-\x1f])/defined $1 ? "\\$1" : sprintf '\u%04x', ord $2/ger) . '"' }

sub list_keys { ref $_[0] eq 'HASH' ? @{ $_[0]{keys} // [] } : () }
sub list_items { my $value = &get_value; ref $value eq 'ARRAY' ? @$value : () }
sub get_string { decode_string(&get_value) }

sub get_value {
  my $value = shift;
  $value = ref $value eq 'HASH' ? $value->{values}{$_} : undef for @_;
  $value;
}

# An undefined `$value` deletes `$key`.
sub set_value {
  my ($object, $key, $value) = @_;
  if (!defined $value) { $object->{keys} = [grep $_ ne $key, list_keys($object)] }
  elsif (!defined get_value($object, $key)) { push @{ $object->{keys} }, $key }
  $object->{values}{$key} = $value;
}

# Sets an existing property. An undefined `$value` deletes it, and each ancestor that becomes empty.
sub replace_value {
  my ($root, $value, @path) = @_;
  return unless defined get_value($root, @path);
  my $key = pop @path;
  set_value(my $parent = get_value($root, @path), $key, $value);
  replace_value($root, undef, @path) if @path && !list_keys($parent);
}

sub omit_keys {
  my ($object, %omitted) = (shift, map { $_ => 1 } @_);
  my $copy = {};
  set_value($copy, $_, get_value($object, $_)) for grep !$omitted{$_}, list_keys($object);
  $copy;
}

my $config = parse_json(<<'CONFIG');
{{config}}
CONFIG
my ($settings_path, $record_path, $hooks_path, $adoption_path, $backup_directory) =
  map get_string($config, $_), qw(settingsPath recordPath hooksPath adoptionPath backupDirectory);

sub fail { print STDERR @_, "\n"; exit 1 }

sub read_file {
  open my $file, '<', $_[0] // return undef or return $! == 2 || $! == 20 ? undef : fail "Cannot read $_[0]: $!."; # ENOENT, ENOTDIR
  local $/;
  scalar <$file>;
}

sub read_json {
  my $text = read_file($_[0]) // return {};
  eval { parse_json($text) } // fail "Cannot parse $_[0]: ", $@ =~ s/\n//r, '. Fix the file, and try again.';
}

# Replaces the file atomically, following symbolic links. An undefined `$text` deletes it.
sub write_file {
  my ($path, $text) = @_;
  for (1 .. 40) { my $target = readlink $path // last; $path = $target =~ m{^/} ? $target : $path =~ s{[^/]*\z}{$target}r }
  return unlink $path unless defined $text;
  my (undef, undef, $mode, undef, $uid, $gid) = stat $path;
  my $temporary_path = "$path.hookcell-$$.tmp";
  umask 077;
  my $file;
  open $file, '>', $temporary_path and print $file $text and close $file or fail "Cannot write $path: $!.";
  chown $uid, $gid, $temporary_path and chmod $mode & 0777, $temporary_path if $mode;
  rename $temporary_path, $path or fail "Cannot write $path: $!.";
}

sub edit_file {
  my ($path, $text) = @_;
  my $previous_text = read_file($path);
  return if $text eq $previous_text;
  umask 077;
  system 'mkdir', '-p', '--', $backup_directory;
  my $backup_path = "$backup_directory/" . ($path =~ tr{/}{-}r =~ s/.*?(.{0,150})\z/$1/sr =~ s/^-//r) . '.previous';
  write_file($backup_path, $previous_text);
  write_file($path, $text);
  print "Edited $path.", defined $previous_text ? " Its previous version is $backup_path." : '', "\n";
}

sub compute_digest {
  my $digest_pid = open(my $output, '-|') // fail "Cannot start sha256sum: $!.";
  unless ($digest_pid) { open my $input, '|-', 'sha256sum'; print $input $_[0]; close $input; exit }
  substr <$output>, 0, 64;
}

# Returns a hash for each group in hookcell's file that was moved from this agent, and removes the group from `$hooks`.
sub take_moved_groups {
  my ($hooks, @moved_groups) = shift;
  my %sources = map { decode_string($_) => 1 } list_items($config, 'movedFrom');
  for my $event (list_keys(get_value($hooks, 'hooks'))) {
    my @remaining;
    for my $group (list_items($hooks, 'hooks', $event)) {
      unless ($sources{ get_string($group, 'movedFrom') }) { push @remaining, $group; next }
      my @digests = map compute_digest(format_json([encode_string($event), omit_keys($group, 'hooks'), $_])), list_items($group, 'hooks');
      push @moved_groups, { event => $event, digests => \@digests, group => omit_keys($group, qw(dialect hosts movedFrom)) };
    }
    replace_value($hooks, @remaining ? \@remaining : undef, 'hooks', $event);
  }
  @moved_groups;
}

# Restores the recorded bytes, and returns true, if neither the agent's files nor the moved hooks have been edited.
sub restore_originals {
  my $record = eval { parse_json(read_file($record_path)) };
  my @files = list_items($record, 'files') or return;
  return if grep read_file(get_string($_, 'path')) ne get_string($_, 'after'), @files;
  my %digests = map { $_ => 1 } map @{ $_->{digests} }, @_;
  my $is_unedited = join(' ', sort keys %digests) eq join ' ', sort { $a cmp $b } list_keys(get_value($config, 'movedHandlers'));
  return if defined $hooks_path && -e $hooks_path && !$is_unedited;
  for (reverse @files) {
    my ($path, $text) = (get_string($_, 'path'), get_string($_, 'before'));
    write_file($path, $text);
    print defined $text ? 'Restored' : 'Removed', " $path.\n";
  }
  1;
}

# A handler without a group has no "hooks".
sub is_empty_group { get_value($_[0], 'hooks') && !list_items($_[0], 'hooks') }

# An emptied group stays if the agent approves by position and another group follows.
sub remove_gateway {
  my ($settings, $keeps_positions) = @_;
  for my $event (list_keys(get_value($settings, 'hooks'))) {
    my @groups = list_items($settings, 'hooks', $event) or next;
    @groups = grep get_string($_, 'bash') !~ m{/hookcell-gateway'? hook --host }, @groups;
    for my $group (grep list_items($_, 'hooks'), @groups) {
      set_value($group, 'hooks', [grep get_string($_, 'command') !~ m{/hookcell-gateway'? hook --host }, list_items($group, 'hooks')]);
    }
    pop @groups while @groups && is_empty_group($groups[-1]);
    @groups = grep !is_empty_group($_), @groups unless $keeps_positions;
    replace_value($settings, @groups ? \@groups : undef, 'hooks', $event);
  }
}

# Removes Claude Code's mod, and the names that hookcell disabled in Gemini CLI.
sub remove_route_settings {
  my ($settings, $adopted_keys) = @_;
  my $mod = qr{(^|/)hookcell-[0-9a-f]{16}(\@inline)?\z};
  my @plugins = grep decode_string($_) !~ $mod, list_items($settings, 'prependPlugins');
  replace_value($settings, @plugins ? \@plugins : undef, 'prependPlugins');
  my @directories = grep !/$mod/, split /:/, get_string($settings, qw(env CLAUDE_CODE_PLUGIN_DIRS));
  replace_value($settings, @directories ? encode_string(join ':', @directories) : undef, qw(env CLAUDE_CODE_PLUGIN_DIRS));
  my @names = grep !get_value($adopted_keys, decode_string($_)), list_items($settings, qw(hooksConfig disabled));
  replace_value($settings, @names ? \@names : undef, qw(hooksConfig disabled));
}

# Appends the moved groups, and returns the TOML of Codex's approval for each handler, by key.
sub add_moved_groups {
  my ($settings, @moved_groups) = @_;
  my %states;
  for my $moved (@moved_groups) {
    set_value($settings, 'hooks', {}) unless get_value($settings, 'hooks');
    my @groups = list_items($settings, 'hooks', $moved->{event});
    # An interrupted run has already added the group.
    my ($index) = grep format_json($groups[$_]) eq format_json($moved->{group}), 0 .. $#groups;
    $groups[ $index //= @groups ] = $moved->{group};
    set_value(get_value($settings, 'hooks'), $moved->{event}, \@groups);
    while (my ($handler_index, $digest) = each @{ $moved->{digests} }) {
      my $approval = get_value($config, 'movedHandlers', $digest);
      my $suffix = join ':', '', get_string($approval, 'event'), $index, $handler_index;
      for my $prefix (list_items($config, qw(approvals prefixes))) {
        if ($approval) { $states{ decode_string($prefix) . $suffix } = 'trusted_hash = ' . get_value($approval, 'hash') . "\n" }
        else { print "A $moved->{event} hook was edited after the install. Approve it in the agent with /hooks.\n"; last }
      }
    }
  }
  %states;
}

# Writes `%states` to Codex's config.toml, and gives each hook that hookcell disabled its earlier state.
sub write_approvals {
  my ($path, $adopted_keys, %states) = @_;
  for my $key (list_keys($adopted_keys)) {
    my $original = get_value($adopted_keys, $key, 'original');
    $states{$key} //= join '', map "$_ = " . get_value($original, $_) . "\n", list_keys($original);
  }
  my ($text, $table, $is_dropped, $string_delimiter) = '';
  my $quoted_key = qr/"(?:[^"\\]|\\.)*"|'[^']*'/;
  my $has_state = sub { exists $states{ decode_string($_[0]) // substr $_[0], 1, -1 } };
  for my $line (split /^/, read_file($path)) {
    if (!$string_delimiter && $line =~ /^\s*\[\[?\s*((?:$quoted_key|[\w.\s-])+?)\s*\]\]?\s*(#.*)?$/) {
      $table = $1;
      $is_dropped = $table =~ /^hooks\.state\.($quoted_key)\z/ && $has_state->("$1");
    }
    next if $table eq 'hooks.state' && $line =~ /^\s*($quoted_key)\s*[=.]/ && $has_state->("$1");
    for my $delimiter ($line =~ /"""|'''/g) { $string_delimiter = !$string_delimiter ? $delimiter : $string_delimiter eq $delimiter ? undef : $string_delimiter }
    $text .= $line unless $is_dropped;
  }
  $text .= "\n[hooks.state." . encode_string($_) . "]\n$states{$_}" for grep $states{$_}, sort keys %states;
  edit_file($path, $text);
}

sub revert_json_settings {
  my $settings = read_json($settings_path);
  my $adopted_keys = get_value(read_json($adoption_path), 'keys');
  my $approvals_path = get_string($config, qw(approvals path));
  remove_gateway($settings, $approvals_path);
  remove_route_settings($settings, $adopted_keys);
  for my $setting (list_items($config, 'enforcedSettings')) {
    my @path = map decode_string($_), list_items($setting, 'path');
    replace_value($settings, get_value($setting, 'original'), @path) if get_value($settings, @path) eq get_value($setting, 'value');
  }
  my %states = add_moved_groups($settings, @_);
  write_approvals($approvals_path, $adopted_keys, %states) if $approvals_path;
  edit_file($settings_path, format_json($settings, "\n") . "\n");
}

# A managed install marks each line that it adds to a TOML file or replaces in it.
sub revert_toml_settings {
  local $_ = read_file($settings_path) // return;
  s/^# hookcell: begin\r?\n.*?^# hookcell: end\r?\n?//ms;
  s/^(\[.*\]) # hookcell(?=\r?$)/$1/mg;
  s/^.* # hookcell\r?(\n|\z)//mg;
  s/^# before hookcell: //mg;
  edit_file($settings_path, "$_");
}

my $hooks = read_json($hooks_path);
my @moved_groups = take_moved_groups($hooks);
restore_originals(@moved_groups) or $settings_path =~ /\.toml\z/ ? revert_toml_settings() : revert_json_settings(@moved_groups);
edit_file($hooks_path, list_keys($hooks) ? format_json($hooks, "\n") . "\n" : undef) if @moved_groups;
unlink grep defined, $record_path, $adoption_path, __FILE__;
print "The agent no longer calls hookcell, and runs its hooks itself, without a sandbox. Restart running sessions.\n";
