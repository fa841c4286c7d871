"""Refuses shell commands that are irreversible, or that would let the agent approve its own hooks."""

import json
import os
import re
import sys

from shell import SHELLS, has_option, parse_commands, resolve_path

PROTECTED_BRANCHES = re.compile(r"(refs/heads/)?(main|master|release/.*)")
DISK = re.compile(r"/dev/(sd|vd|xvd|nvme|mmcblk)")
DOWNLOADERS = {"curl", "wget"}
TRUST_SUBCOMMANDS = {"trust", "revoke", "disable", "enable", "install", "uninstall"}


def find_violations(script, cwd, project):
    runs_substitution = re.search(r"""sh +(-c +["']?\$|<)\( *(curl|wget)\b""", script)
    for program, args, _, writes, upstream in parse_commands(script):
        operands = [arg for arg in args if not arg.startswith("-")]
        if program == "cd":
            cwd = resolve_path((operands or ["~"])[0], cwd)
        if program == "rm" and has_option(args, "rR", "--recursive"):
            for path in (resolve_path(re.sub(r"/\*$", "/", operand), cwd) for operand in operands):
                contains_home_or_project = any(f"{root}/".startswith(f"{path}/") for root in (os.environ["HOME"], project))
                if contains_home_or_project or path.count("/") == 1:
                    yield "deny", f"The command would delete all of {path}."
        if program == "git" and "push" in args:
            yield from find_push_violations(args[args.index("push") + 1 :])
        if program in SHELLS and (DOWNLOADERS.intersection(upstream) or runs_substitution):
            yield "ask", "The command runs a downloaded script that has not been reviewed."
        devices = writes + [arg[3:] for arg in args if program == "dd" and arg.startswith("of=")]
        if any(map(DISK.match, operands if program.startswith("mkfs") else devices)):
            yield "deny", "The command would overwrite a disk."
        if program == "hookcell" and TRUST_SUBCOMMANDS.intersection(args[:1]) and "--help" not in args:
            yield "deny", "Only the user can change which hooks run. Ask the user to run this command in a terminal."


def find_push_violations(args):
    is_destructive = has_option(args, "fd", "--force", "--delete", "--mirror")
    refspecs = [arg for arg in args if not arg.startswith("-")][1:]
    for refspec in refspecs:
        branch = refspec.lstrip("+").split(":")[-1]
        if PROTECTED_BRANCHES.fullmatch(branch) and (is_destructive or refspec[0] in "+:"):
            yield "deny", f"The command would rewrite or delete the shared branch {branch}."
    if "+HEAD" in refspecs or (is_destructive and (not refspecs or "HEAD" in refspecs)):
        yield "ask", "The command is a force push with no explicit branch."


event = json.load(sys.stdin)
project = os.environ["CLAUDE_PROJECT_DIR"]
reasons = dict(find_violations(event["tool_input"]["command"], event.get("cwd") or project, project))
if reasons:
    decision = "deny" if "deny" in reasons else "ask"
    output = {"permissionDecision": decision, "permissionDecisionReason": reasons[decision]}
    print(json.dumps({"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **output}}))
