"""Compiles each file named on stdin into the entry that hookcell_imports.py loads. Runs none of them."""
import _imp
import marshal
import os
import sys
import warnings

sys.path += ["/run/hookcell/imports", os.path.dirname(__file__)]
from hookcell_imports import DIRECTORY, HEADER, load_code
from regex_patterns import compile_patterns

# A file with a warning or an error gets no entry, so that each run still reports it.
warnings.simplefilter("error")
os.makedirs(DIRECTORY, exist_ok=True)
for path in map(os.fsdecode, sys.stdin.buffer.read().split(b"\0")):
    try:
        if load_code(path):
            continue
        with open(path, "rb") as file:
            source = file.read()
        # compile() accepts invalid UTF-8 in a comment, which is an error in a main script.
        source.decode()
        code = compile(source, path, "exec", dont_inherit=True)
        content = HEADER + source + marshal.dumps((code, compile_patterns(source)))
    except Exception:
        continue
    entry_path = DIRECTORY + _imp.source_hash(0, HEADER + source).hex()
    with open(entry_path + ".tmp", "wb") as file:
        file.write(_imp.source_hash(0, content) + content)
    os.replace(entry_path + ".tmp", entry_path)
