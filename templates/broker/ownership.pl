# Records which files the sandbox wrote. `hooks/sandbox/broker/written-files.ts` describes the table.
use strict;
our (%config, $proc_fd, $writer_id);
my ($SLOT_COUNT, $RECORD_BYTES) = ($config{slotCount}[0], 32);
my %own_pipes;
# hookcell may have exited already, and then nothing reads the table.
open my $table, '+<', $config{writtenFiles}[0];

# Call before the sandbox can see the result of the write.
sub record_write {
  my ($mode, $inode, $birth_time) = get_status(@_) or return;
  $writer_id //= (read_link($proc_fd, 'self/ns/mnt') =~ /(\d+)/)[0];
  sysseek $table, $inode % $SLOT_COUNT * $RECORD_BYTES, 0;
  syswrite $table, pack 'Q4', $writer_id, $inode, $birth_time, time;
}

sub record_pipe { $own_pipes{ join ' ', (get_status(@_))[1, 2] } = 1 }
sub is_own_pipe { $own_pipes{ join ' ', (get_status(@_))[1, 2] } }

1;
