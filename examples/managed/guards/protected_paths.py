"""Refuses tool calls that access credential files or write to hook config files."""

import json
import os
import re
import sys

from shell import parse_commands, resolve_path

CREDENTIALS = re.compile(
    r"/\.(ssh|aws|gnupg|kube|azure|config/gcloud|config/gh)(/|$)"
    r"|/\.(netrc|pgpass|pypirc|git-credentials|docker/config\.json)$"
)
DOTENV = re.compile(r"/\.env(\.[^/]*)?$")
NON_SECRET = re.compile(r"\.(pub|example|sample|template|dist)$|/known_hosts$")
HOOK_CONFIG = re.compile(
    r"/\.(hookcell|git/hooks|(config|local/state)/hookcell)(/|$)"
    r"|/\.(claude|gemini)/settings(\.local)?\.json$|/\.codex/(config\.toml|hooks\.json)$"
)
WRITING_TOOLS = {"Edit", "MultiEdit", "Write", "NotebookEdit"}
WRITING_PROGRAMS = {"rm", "mv", "tee", "truncate", "chmod"}
# These programs take a path, but do not print the file's content.
NON_READING_PROGRAMS = {"echo", "printf", "ls", "test", "[", "stat", "ssh", "ssh-add"}


def find_accessed_paths(tool, tool_input, cwd):
    """Yields (path, is_write) for each path that `tool_input` references, resolved against `cwd`."""
    for key in ("file_path", "notebook_path", "path", "dir_path"):
        if isinstance(tool_input.get(key), str):
            yield resolve_path(tool_input[key], cwd), tool in WRITING_TOOLS
    for program, args, reads, writes, _ in parse_commands(tool_input["command"]) if tool == "Bash" else []:
        in_place = program == "sed" and any(arg.startswith(("-i", "--in-place")) for arg in args)
        if program in WRITING_PROGRAMS or in_place:
            writes = writes + args
        elif program in ("cp", "ln"):
            writes = writes + args[-1:]
        # An argument that contains a space is more likely a message than a path.
        path_args = [] if program in NON_READING_PROGRAMS else [re.split("[=@]", arg)[-1] for arg in args if " " not in arg]
        yield from ((resolve_path(word, cwd), True) for word in writes)
        yield from ((resolve_path(word, cwd), False) for word in reads + path_args)
        if program == "cd" and args:
            cwd = resolve_path(args[-1], cwd)


def block_call(reason):
    print(reason, file=sys.stderr)
    sys.exit(2)


event = json.load(sys.stdin)
tool_input = event.get("tool_input") if isinstance(event.get("tool_input"), dict) else {}
for accessed_path, is_write in find_accessed_paths(event["tool_name"], tool_input, event.get("cwd") or os.getcwd()):
    # The sandbox mounts the project, so symlinks in the project can be resolved.
    for path in (accessed_path, os.path.realpath(accessed_path)):
        is_dotenv = DOTENV.search(path) and not os.path.isdir(path)
        if (is_dotenv or CREDENTIALS.search(path)) and not NON_SECRET.search(path):
            block_call(f"{path} may contain credentials. Ask the user for the values that you need.")
        if is_write and HOOK_CONFIG.search(path):
            block_call(f"{path} is hook config. Ask the user to make this change.")
