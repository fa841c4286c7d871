"""Installs the import rules, then runs the system's own sitecustomize, which this module shadows."""
import os
import sys

directory = os.path.dirname(__file__)
if sys.version_info >= (3, 6):
    import hookcell_imports
sys.path[:] = [entry for entry in sys.path if entry != directory]
sys.path_importer_cache.pop(directory, None)

this_module = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", this_module)
