"""Keeps unpinned files in the working directory, the project and the script's directory from replacing modules."""
import os
import sys

# importlib.machinery exports the same objects, but is slower to import.
from _frozen_importlib_external import PathFinder, SourceFileLoader, spec_from_file_location

from hookcell_imports import load_code


def resolve_path(path, cache={}):
    """Like os.path.realpath, but tests each directory once, since each call is observed."""
    parent, name = os.path.split(path)
    if name in ("", ".", "..") or not os.path.isabs(path):
        return os.path.realpath(path)
    if path not in cache:
        candidate = os.path.join(resolve_path(parent), name)
        cache[path] = os.path.realpath(candidate) if os.path.islink(candidate) else candidate
    return cache[path]


PINNED_PATHS = set(filter(None, os.environ.get("HOOKCELL_PINNED", "").split("\n")))
PINNED_PREFIXES = tuple(path + "/" for path in PINNED_PATHS)
IS_GUARD = "HOOKCELL_GUARD" in os.environ
APPROVED_AT_SECONDS = float(os.environ.get("HOOKCELL_APPROVED_AT", "0")) / 1000
STDLIB_PREFIX = os.path.dirname(os.__file__) + "/"
SCRIPT_PATH = getattr(sys, "argv", [""])[0]
IMPLICIT_DIRECTORIES = {
    resolve_path("."),
    resolve_path(os.environ.get("HOOKCELL_PROJECT_DIR", ".")),
    os.path.dirname(resolve_path(SCRIPT_PATH)) if os.path.isfile(SCRIPT_PATH) else None,
}
# CPython and some distributions install their own tests under these names.
TEST_PACKAGES = ("test", "tests")
TEST_RUNNERS = ("unittest", "pytest")
IMPORTLIB_PREFIXES = ("<frozen importlib", STDLIB_PREFIX + "importlib/")


class PinnedSourceLoader(SourceFileLoader):
    """Ignores __pycache__, which is not pinned."""

    def get_code(self, name):
        return load_code(self.path) or self.source_to_code(self.get_data(self.path), self.path)


class ImportRules:
    @staticmethod
    def find_spec(name, path=None, target=None):
        """Returns None wherever Python's default resolution applies."""
        entries = [entry for entry in (sys.path if path is None else path) if isinstance(entry, str)]
        pinned_spec = find_pinned_file(name, entries)
        if pinned_spec or path is not None or name in TEST_PACKAGES:
            return pinned_spec
        unpinned_entries = [entry for entry in entries if is_unpinned_directory(entry)]
        unpinned_spec = PathFinder.find_spec(name, unpinned_entries)
        if not unpinned_spec:
            return None

        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_filename.startswith(IMPORTLIB_PREFIXES):
            frame = frame.f_back
        importer = classify_importer(frame.f_code.co_filename)
        spec = PathFinder.find_spec(name, [entry for entry in entries if entry not in unpinned_entries])
        is_stdlib = name in getattr(sys, "stdlib_module_names", ()) or (spec and is_stdlib_file(spec.origin or ""))
        if importer == "project" and not (IS_GUARD and is_stdlib and is_added_after_approval(unpinned_spec)):
            return None
        spec = spec or find_with_later_finders(name)
        if spec:
            return spec
        # Libraries probe for absent modules, as subprocess does for msvcrt. Test runners load theirs by a call.
        if is_stdlib or (importer == "library" and is_import_statement(frame)):
            raise ModuleNotFoundError("No module named %r" % name, name=name)
        # Exit instead of raising: the guard would catch an ImportError, and might then pass without its rules.
        if IS_GUARD and importer == "hook" and is_optional_import(frame) and is_added_after_approval(unpinned_spec):
            message = (
                "The optional import of %s resolves to %s, which is not pinned and is newer than the approval. "
                "Remove it, or approve the hook again.\n"
            )
            os.write(2, os.fsencode(message % (name, get_location(unpinned_spec))))
            os._exit(1)
        return None


def is_pinned(path):
    return path in PINNED_PATHS or path.startswith(PINNED_PREFIXES)


def is_unpinned_directory(entry, cache={}):
    path = os.path.abspath(entry)
    if path not in cache:
        real_path = resolve_path(path)
        cache[path] = real_path in IMPLICIT_DIRECTORIES and not is_pinned(real_path) and not is_library_file(path + "/")
    return cache[path]


def is_stdlib_file(path):
    return path.startswith(STDLIB_PREFIX) and "-packages/" not in path


def is_library_file(path):
    return path.startswith((STDLIB_PREFIX, "<frozen ")) or "/site-packages/" in path or "/dist-packages/" in path


def find_pinned_file(name, entries):
    """A file that is pinned individually takes precedence over a package or an extension module of the same name."""
    for entry in entries:
        stem = os.path.join(os.path.abspath(entry), name.rpartition(".")[2])
        for path in (stem + "/__init__.py", stem + ".py"):
            if path in PINNED_PATHS:
                return spec_from_file_location(name, path, loader=PinnedSourceLoader(name, path))


def find_with_later_finders(name):
    """Editable installs register a finder after PathFinder."""
    for finder in sys.meta_path[sys.meta_path.index(PathFinder) + 1 :]:
        spec = hasattr(finder, "find_spec") and finder.find_spec(name, None)
        if spec:
            return spec


def classify_importer(filename):
    if is_library_file(filename) or os.path.dirname(filename) == os.path.dirname(__file__):
        return "library"
    if filename in ("<string>", "<stdin>", SCRIPT_PATH) or is_pinned(resolve_path(filename)):
        return "hook"
    return "hook" if resolve_path(filename) == resolve_path(SCRIPT_PATH) else "project"


def is_import_statement(frame):
    import opcode

    return frame.f_code.co_code[frame.f_lasti] == opcode.opmap["IMPORT_NAME"]


def is_optional_import(frame):
    """Returns whether `frame`, or a caller of it in the hook's code, can catch an ImportError."""
    while frame:
        if classify_importer(frame.f_code.co_filename) == "hook" and is_in_try_block(frame):
            return True
        frame = frame.f_back
    return False


def is_in_try_block(frame):
    import dis

    bytecode = dis.Bytecode(frame.f_code)
    if hasattr(bytecode, "exception_entries"):
        ranges = [(entry.start, entry.end) for entry in bytecode.exception_entries]
    else:
        ranges = [(op.offset, op.argval) for op in bytecode if op.opname in ("SETUP_EXCEPT", "SETUP_FINALLY")]
    return any(start <= frame.f_lasti < end for start, end in ranges)


def get_location(spec):
    return next(iter(spec.submodule_search_locations or [spec.origin]))


def is_added_after_approval(spec):
    """Returns whether `spec` has code files, none of which existed at approval. A ctime cannot be backdated."""
    location = get_location(spec)
    has_code = False
    for path in list_code_files(location) if os.path.isdir(location) else [location]:
        if is_pinned(path) or any(os.lstat(entry).st_ctime < APPROVED_AT_SECONDS for entry in (path, os.path.dirname(path))):
            return False
        has_code = True
    return has_code


def list_code_files(package_directory):
    for directory, _, names in os.walk(package_directory):
        yield from (os.path.join(directory, name) for name in names if name.endswith((".py", ".pyc", ".so")))


def is_test_runner():
    """A test runner executes arbitrary project code, which expects the default resolution."""
    if SCRIPT_PATH != "-m":
        return False
    if hasattr(sys, "orig_argv"):
        arguments = sys.orig_argv
    else:
        with open("/proc/self/cmdline", errors="replace") as file:
            arguments = file.read().split("\0")[:-1]
    return arguments[-len(sys.argv)] in TEST_RUNNERS


if not is_test_runner():
    sys.meta_path.insert(sys.meta_path.index(PathFinder), ImportRules)
