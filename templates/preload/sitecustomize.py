"""Preloads standard modules, forks each run, and blocks it on the start barrier (descriptor 3) before its script."""
import os
import sys

script, *module_names = os.environ.pop("HOOKCELL_PRELOAD").split("\n")
import hookcell_exit

is_standby = os.environ.pop("HOOKCELL_STANDBY", None)
if is_standby:
    from hookcell_takeover import wait_for_takeover

    del sys.modules["hookcell_takeover"]
else:
    from hookcell_server import serve_forks

    del sys.modules["hookcell_server"]

preload_directory, _, os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].partition(":")
sys.path.remove(preload_directory)
sys.path_importer_cache.pop(preload_directory, None)

# This module shadows the sitecustomize that installs the import rules, which must still run.
del sys.modules["sitecustomize"], sys.modules["hookcell_exit"]
try:
    import sitecustomize
    import_error = None
except Exception as error:
    import_error = error

import warnings

initial_modules = set(sys.modules)
with warnings.catch_warnings():
    # A module that warns on import is skipped, so that the hook's import emits the warning.
    warnings.simplefilter("error")
    for name in module_names:
        if name.partition(".")[0] in getattr(sys, "stdlib_module_names", ("json", "re")):
            try:
                __import__(name)
            except Exception:
                pass
preloaded = set(sys.modules) - initial_modules | {"warnings"}
top_names = {name.partition(".")[0] for name in preloaded}
script_directory = os.path.dirname(os.path.realpath(script))


def skip_missing_usercustomize():
    """site searches for that module after this one has returned, which is during the event."""
    site = sys.modules["site"]
    if not any(finder.find_spec("usercustomize", None) for finder in sys.meta_path):
        import_usercustomize = site.execusercustomize
        site.execusercustomize = lambda: setattr(site, "execusercustomize", import_usercustomize)


def warm_up():
    """Runs the interpreter's code that most hooks need. It initializes lazily, and after a fork its pages fault again."""
    compile("import a\nif a.b(c[0]): print({'d': 1})\ndef e(f): return f", "", "exec")
    json, re = sys.modules["json"], sys.modules["re"]
    re.search(r"^\s*(a|b+)[c-d]\.", json.dumps(json.loads('{"a": [1, "b", null]}')), re.IGNORECASE)
    re.purge()


def try_call(function):
    """After an error in sitecustomize, Python would run the script before its event."""
    try:
        function()
    except Exception:
        pass


try_call(skip_missing_usercustomize)
try_call(warm_up)
hookcell_exit.freeze_heap()

if is_standby:
    wait_for_takeover()
else:
    serve_forks()
    try_call(warm_up)
    os.write(3, b"\n")
    if not os.read(3, 1):
        os._exit(1)
    os.close(3)

# A file in the script's directory shadows the standard module of the same name.
try:
    shadowed = any(name.partition(".")[0] in top_names for name in os.listdir(script_directory))
except OSError:
    shadowed = False
if shadowed:
    for name in preloaded:
        sys.modules.pop(name, None)

if import_error:
    raise import_error
