"""Runs the main script from the compile cache, which Python itself never does.

If a path hook accepts the script's path, Python calls runpy._run_module_as_main instead of compiling the file.
"""
import itertools
import os
import sys
from _frozen_importlib_external import SourceFileLoader
from _functools import partial

from hookcell_imports import load_code
from hookcell_rules import resolve_path


# The code that the interpreter will exit with, once the script has returned or raised SystemExit with an integer.
exit_code = None


class Call(partial):
    """Reading `result` makes the call. If C code reads it, no Python frame is below the callee's."""

    result = property(partial.__call__)


class Delegate(itertools.repeat):
    """An endless iterator that accepts a `close` attribute."""


class ScriptRunner:
    """Replaces the runpy module for one attribute lookup."""

    def __init__(self, path, code):
        self.path, self.code, self.runpy = path, code, sys.modules.get("runpy")
        self.errors = []

    @property
    def _run_module_as_main(self):
        # str.format ignores runpy's two arguments, and reads the fields in order.
        return partial(str.format, "{0.execution.result}{0.completion.result}", self)

    @property
    def execution(self):
        del sys.modules["runpy"]
        if self.runpy:
            sys.modules["runpy"] = self.runpy
        sys.path_importer_cache[self.path] = None
        sys.path[0] = os.path.dirname(resolve_path(self.path))
        namespace = vars(sys.modules["__main__"])
        namespace.update(__file__=self.path, __loader__=SourceFileLoader("__main__", self.path))
        if sys.version_info < (3, 15):
            namespace["__cached__"] = None
        self.catcher = self.catch_error(partial(exec, self.code, namespace))
        next(self.catcher)
        return Call(self.catcher.close)

    def catch_error(self, function):
        """Closing this generator calls `function` while the generator's frame is off the stack, and records its error."""
        delegate = Delegate(None)
        delegate.close = function
        try:
            value = yield from delegate
            # From Python 3.12, `yield from` consumes a StopIteration that `function` raises, and its traceback is lost.
            self.errors.append(StopIteration() if value is None else StopIteration(value))
        except BaseException as error:
            traceback = error.__traceback__.tb_next
            # If `function` returns, the error is the generator's own GeneratorExit.
            if traceback or not isinstance(error, GeneratorExit):
                self.errors.append(error.with_traceback(traceback))

    @property
    def completion(self):
        """Flushes the streams as Python does, since a thread or exit handler may call os._exit. Raises the script's error."""
        global exit_code
        for name in ("stderr", "stdout"):
            try:
                getattr(sys, name).flush()
            except Exception:
                pass
        if not self.errors:
            exit_code = 0
            return Call(str)
        error = self.errors.pop()
        if type(error) is SystemExit and isinstance(error.code, (int, type(None))):
            exit_code = error.code or 0
        return Call(self.catcher.throw, error)


def accept_script(path):
    # Only the interpreter's own lookup has no calling frame.
    if sys._getframe().f_back is None:
        # Python is iterating over the current list.
        sys.path_hooks = [hook for hook in sys.path_hooks if hook is not accept_script]
        code = load_code(path)
        if code:
            sys.modules["runpy"] = runner = ScriptRunner(path, code)
            return runner
    raise ImportError


# Other options, such as -P and -x, change how Python runs a script.
if set(sys.orig_argv[1 : -len(sys.argv)]) <= {"-u", "-B"} and not getattr(sys.flags, "safe_path", False):
    sys.path_hooks.insert(0, accept_script)
