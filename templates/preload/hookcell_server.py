"""The fork server of a Python hook. It implements the same loop as templates/supervise.pl, which it replaces as PID 1."""
import _signal
import os
import site
import sys

try:
    import _socket
except ImportError:
    # After an error in sitecustomize, Python would run the script before its event.
    os._exit(1)

CHANNEL_FD = 8
RUN_FD_COUNT = 4
WAIT_ALL = 0x40000000


def serve_forks():
    """Returns in each child, with that run's descriptors as 0 to 3. Never returns in the server."""
    if os.getpid() != 1:
        return os.closerange(CHANNEL_FD, CHANNEL_FD + 1)
    try:
        channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, CHANNEL_FD)
        # No process in the sandbox can signal its PID 1, unless that has a handler.
        interrupt_handler = _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        initial_versions = list_installation_versions()
        for pid in iter(os.fork, 0):
            os.closerange(0, RUN_FD_COUNT)
            supervise_run(pid)
            request = channel.recvmsg(1, _socket.CMSG_SPACE(4 * RUN_FD_COUNT))[0]
            if not request or is_executable_deleted() or list_installation_versions() != initial_versions:
                os._exit(0)
        channel.close()
        _signal.signal(_signal.SIGINT, interrupt_handler)
    except BaseException:
        os._exit(1)


def supervise_run(pid):
    """Reports the exit code of `pid`, and returns once no other process exists."""
    exited_pid = None
    while exited_pid != pid:
        exited_pid, status = os.waitpid(-1, WAIT_ALL)
    exit_code = 128 + (status & 127) if status & 127 else status >> 8
    has_descendants = reap_children(os.WNOHANG)
    os.write(CHANNEL_FD, bytes((exit_code, has_descendants)))
    if has_descendants:
        if not os.read(CHANNEL_FD, 1):
            os._exit(0)
        os.kill(-1, _signal.SIGKILL)
        reap_children(0)
        os.write(CHANNEL_FD, b"\0")


def reap_children(flags):
    """Returns whether a child is still running. PID 1 inherits every orphan."""
    try:
        while os.waitpid(-1, WAIT_ALL | flags)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def is_executable_deleted():
    """Detects an upgrade between the start of this process and its first list_installation_versions call."""
    return os.stat("/proc/self/exe").st_nlink == 0


def list_installation_versions():
    """The result changes when Python is upgraded, or a package is installed: Python reads .pth files only as it starts."""
    paths = [sys.executable, os.__file__, site.USER_SITE or ""] + [path for path in sys.path if path.endswith("-packages")]
    return [get_change_time(path) for path in paths]


def get_change_time(path):
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None
