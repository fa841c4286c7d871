"""Installs the compile cache's loader and the import rules. Python compiles this file at each start, so keep it short."""
import _imp
import _sre
import marshal
import os
import sys
from _frozen_importlib_external import SourceFileLoader

DIRECTORY = "/run/hookcell/compiled/python/"
IS_ENABLED = sys.version_info >= (3, 8) and os.path.isdir("/run/hookcell/compiled")
PREFIXES = (os.path.dirname(__file__), *filter(None, os.environ.get("HOOKCELL_PINNED", "").split("\n")))
# The first field is the version of an entry's format.
HEADER = ("2 %s %d\0" % (sys.version, sys.flags.optimize)).encode()


def load_code(path):
    """Returns the code that this interpreter compiled from exactly the current content of `path`, or None."""
    if not IS_ENABLED or not path.startswith(PREFIXES):
        return None
    try:
        with open(path, "rb", 0) as file:
            key = HEADER + file.read()
        with open(DIRECTORY + _imp.source_hash(0, key).hex(), "rb", 0) as file:
            entry = memoryview(file.read())
    except OSError:
        entry = b""
    # An entry is a checksum of the rest, the key, and the marshalled code with its regular expressions.
    if entry[:8] == _imp.source_hash(0, entry[8:]) and bytes(entry[8 : 8 + len(key)]) == key:
        code, patterns = marshal.loads(entry[8 + len(key) :])
        regex_cache = getattr(sys.modules.get("re"), "_cache", None)
        for flags, arguments in patterns if type(regex_cache) is dict else ():
            regex_cache[type(arguments[0]), arguments[0], flags] = _sre.compile(*arguments)
        _imp._fix_co_filename(code, path)
        return code
    os.access("/run/hookcell/report/interpreter" + os.path.realpath(sys.executable or "/"), os.F_OK)


def get_code(self, name, default=SourceFileLoader.get_code):
    return type(self) is SourceFileLoader and load_code(self.path) or default(self, name)


if IS_ENABLED:
    # Tracebacks and warnings skip the frames of this file name.
    get_code.__code__ = get_code.__code__.replace(co_filename="<frozen importlib._bootstrap_external>")
    SourceFileLoader.get_code = get_code

# The compiler runs with -S, and needs only the definitions above.
if not sys.flags.no_site:
    import hookcell_rules

    # hookcell_script depends on how these versions start a script.
    if IS_ENABLED and (3, 10) <= sys.version_info < (3, 16) and sys.argv[0].endswith(".py"):
        import hookcell_script
