# Lets every notified call of a seccomp filter run, until no process has the filter. Its listener is descriptor 0.
# A filter cannot be removed, and once its listener is closed, each notified call fails with ENOSYS.
my $ppoll = $ARGV[0] + 0;
my ($NOTIF_RECV, $NOTIF_SEND, $FLAG_CONTINUE, $POLLIN) = (0xc0502100, 0xc0182101, 1, 1);

for (;;) {
    my $request = pack "i s s", 0, $POLLIN, 0;
    next if syscall($ppoll, $request, 1, 0, 0, 0) < 0;
    exit unless (unpack "x6 s", $request) & $POLLIN;
    my $call = "\0" x 80;
    ioctl STDIN, $NOTIF_RECV, $call or next;
    my $response = pack "a8 q l L", $call, 0, 0, $FLAG_CONTINUE;
    ioctl STDIN, $NOTIF_SEND, $response;
}
