"""Shortens or skips a prewarmed interpreter's shutdown, without changing its output or exit code."""
import _thread
import atexit
import gc
import os
import sys

# The standard modules whose C code has work to do at shutdown, such as flushing a buffer or closing a database.
STATEFUL_MODULES = {"_ctypes", "_curses", "_dbm", "_gdbm", "_sqlite3", "_tkinter", "readline"}
EXTENSIONS_PREFIX = os.path.dirname(os.__file__) + "/lib-dynload/"

frozen_modules = {}


def freeze_heap():
    """Moves all existing objects to the permanent generation, so that shutdown does not deallocate them."""
    if not hasattr(gc, "freeze"):
        return
    main = sys.modules["__main__"]
    # multiprocessing also registers __main__ as __mp_main__.
    names = [name for name, module in sys.modules.items() if module is main]
    for name in names:
        del sys.modules[name]
    frozen_modules.update(sys.modules)
    gc.freeze()
    # The hook's globals must still be finalized, so they need a __main__ module that is not frozen.
    new_main = type(sys)("__main__")
    vars(new_main).update(vars(main))
    sys.modules.update(dict.fromkeys(names, new_main))


@atexit.register
def shorten_shutdown():
    """Runs after every other exit handler."""
    if not frozen_modules:
        return
    new_objects = gc.get_objects()
    finalizer_types = {kind for kind in set(map(type, new_objects)) if hasattr(kind, "__del__")}
    if finalizer_types and any(type(obj) in finalizer_types and not is_closed_file(obj) for obj in new_objects):
        # A frozen object may hold the only reference to an unclosed file, whose buffered data would then be lost.
        frozen_modules.clear()
        return gc.unfreeze()
    try:
        exit_if_stateless()
    except Exception:
        pass  # The shutdown reports a failed flush.
    for name, module in frozen_modules.items():
        if sys.modules.get(name) is module:
            del sys.modules[name]


def exit_if_stateless():
    """Exits at once if the exit code is known, and neither a thread nor C code could act during the shutdown."""
    exit_code = frozen_modules["hookcell_script"].exit_code
    if exit_code is None or _thread._count() or not STATEFUL_MODULES.isdisjoint(sys.modules):
        return
    if any(is_foreign_extension(sys.modules[name]) for name in sys.modules.keys() - frozen_modules):
        return
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        stream.flush()
    os._exit(exit_code)


def is_foreign_extension(module):
    # An attribute lookup could run the code of a lazy module.
    path = object.__getattribute__(module, "__dict__").get("__file__") or ""
    return path.endswith(".so") and not path.startswith(EXTENSIONS_PREFIX)


def is_closed_file(instance):
    try:
        return type(instance).__module__ == "_io" and instance.closed
    except (AttributeError, ValueError):
        return False
