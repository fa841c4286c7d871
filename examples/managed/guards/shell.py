"""Parses a shell script into simple commands. No function raises, because a failing guard blocks the call."""

import os
import re
from typing import Iterator, List, NamedTuple

SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{"}
# Maps each program that runs its arguments as a command to its option letters that take a value.
WRAPPERS = {
    "sudo": "ughpCDRT", "doas": "uC", "env": "uC", "timeout": "sk", "nice": "n", "xargs": "IndPLsEa",
    "command": "", "exec": "a", "nohup": "", "setsid": "", "time": "", "npx": "p",
}
TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<redirect>\d*(?:&?>[>|&]?|<<<|<&?)(?!\())
      | (?P<separator>\|\||\|&?|[;&\n()`]|[<>$]\()
      | (?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$(?!\()|[^\s;&|()<>`$])+)""",
    re.X | re.S,
)
QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.S)
HEREDOC = re.compile(r"(?<!<)<<-?[ \t]*['\"\\]?(\w+)")


class Command(NamedTuple):
    program: str
    args: List[str]
    reads: List[str]  # files after <
    writes: List[str]  # files after >
    upstream: List[str]  # the earlier programs in the same pipeline


def parse_commands(script: str, depth: int = 0) -> Iterator[Command]:
    """Yields each command in `script`, including inside `sh -c`, `eval`, substitutions and a shell's here-documents."""
    if depth > 8:
        return
    words, reads, writes, upstream, redirect_paths = [], [], [], [], None
    for token in TOKEN.finditer(strip_heredocs(script).replace("\\\n", "") + "\n"):
        kind, text = token.lastgroup, token.group()
        if kind == "redirect":
            redirect_paths = writes if ">" in text else reads
        elif kind == "word":
            (words if redirect_paths is None else redirect_paths).append(QUOTED.sub(lambda m: m.group(m.lastindex), text))
            redirect_paths = None
            for quoted in QUOTED.finditer(text):
                for inner in re.finditer(r"\$\(([^()]*)|`([^`]*)`", quoted.group(2) or ""):
                    yield from parse_commands(inner.group(inner.lastindex), depth + 1)
        elif kind == "separator" and (words or reads or writes):
            program, *args = strip_wrappers(words) or [""]
            program = os.path.basename(program)
            yield Command(program, args, reads, writes, upstream)
            if program == "eval":
                yield from parse_commands(" ".join(args), depth + 1)
            elif program in SHELLS and has_option(args, "c"):
                for arg in args:
                    yield from parse_commands(arg, depth + 1)
            upstream = upstream[-20:] + [program] if text in ("|", "|&") else []
            words, reads, writes = [], [], []


def has_option(args: List[str], letters: str, *names: str) -> bool:
    return any(arg.startswith(names) or (re.fullmatch("-[a-zA-Z]+", arg) and set(letters) & set(arg)) for arg in args)


def strip_heredocs(script: str) -> str:
    """Removes here-document bodies from `script`, unless a shell reads them.

    `1 << n` starts no here-document, because no delimiter line `n` follows.
    """
    lines = script.split("\n")
    last_index_by_line = {line.lstrip("\t"): index for index, line in enumerate(lines)}
    retained, delimiter = [], None
    for index, line in enumerate(lines):
        if delimiter is not None:
            delimiter = None if line.lstrip("\t") == delimiter else delimiter
            continue
        retained.append(line)
        start = HEREDOC.search(line)
        if start and last_index_by_line.get(start[1], 0) > index and not SHELLS & set(map(os.path.basename, line.split())):
            delimiter = start[1]
    return "\n".join(retained)


def strip_wrappers(words: List[str]) -> List[str]:
    value_options = None
    remaining = iter(words)
    for word in remaining:
        if os.path.basename(word) in WRAPPERS:
            value_options = WRAPPERS[os.path.basename(word)]
        elif value_options is not None and (word.startswith("-") or word[:1].isdigit()):
            if len(word) == 2 and word[0] == "-" and word[1] in value_options:
                next(remaining, None)
        elif word not in KEYWORDS and not re.match(r"\w+=", word):
            return [word, *remaining]
    return []


def resolve_path(word: str, cwd: str) -> str:
    """Returns `word` as an absolute path based on `cwd`, with `~`, $HOME and `..` resolved."""
    word = re.sub(r"^(~|\$HOME\b|\$\{HOME\})(?=/|$)", lambda _: os.environ["HOME"], word.replace("\0", ""))
    return re.sub("^//", "/", os.path.normpath(os.path.join(cwd, word)))
