"""The start barrier of a standby interpreter. templates/standby/client.pl sends the request."""
import io
import os
import sys

try:
    import _socket
except ImportError:
    # After an error in sitecustomize, Python would run the script before its event.
    os._exit(1)

MAX_REQUEST_BYTES = 65536


def wait_for_takeover():
    """Blocks until a client sends its standard streams, arguments and environment, and adopts them."""
    try:
        channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET, 0, 3)
        request, [(_, _, rights)], _, _ = channel.recvmsg(MAX_REQUEST_BYTES, _socket.CMSG_SPACE(12))
        for standard_fd, fd in enumerate(memoryview(rights).cast("i")):
            os.dup2(fd, standard_fd)
            os.close(fd)
            reopen_stream(standard_fd)
        client_pid, is_detached, argument_count, *fields = map(os.fsdecode, request.split(b"\0"))
        if is_detached:
            os.setsid()
        arguments, edits = fields[: int(argument_count)], fields[int(argument_count) :]
        sys.argv += arguments
        getattr(sys, "orig_argv", []).extend(arguments)
        for name, separator, value in (edit.partition("=") for edit in edits):
            if separator:
                os.environ[name] = value
            else:
                os.environ.pop(name, None)
        adopt_parent(client_pid)
        channel.send(b"+")
    except BaseException:
        # The client starts a real interpreter instead.
        os._exit(1)
    channel.close()


def reopen_stream(fd):
    """A stream caches whether its file is seekable, and its position."""
    name = ("stdin", "stdout", "stderr")[fd]
    previous = getattr(sys, name)
    mode = "w" if fd else "r"
    buffer = open(fd, mode + "b", 0 if isinstance(previous.buffer, io.FileIO) else -1, closefd=False)
    getattr(buffer, "raw", buffer).name = previous.name
    stream = io.TextIOWrapper(
        buffer, previous.encoding, previous.errors, "\n", previous.line_buffering, previous.write_through
    )
    stream.mode = mode
    setattr(sys, name, stream)
    setattr(sys, "__%s__" % name, stream)


def adopt_parent(client_pid):
    """Makes os.getppid return the client's parent, except in a forked child."""
    get_real_ppid, pid = os.getppid, os.getpid()

    def getppid():
        if os.getpid() != pid:
            return get_real_ppid()
        with open("/proc/%s/stat" % client_pid, "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1])

    os.getppid = getppid
