#!/usr/bin/env python3
"""Refuses a forced git push. The event is JSON on stdin; exit 2 refuses, with stderr as the reason."""

import json
import re
import sys

FORCED_PUSH = re.compile(r"\bgit [^;&|\n]*push( [^;&|\n]*)? (--force|-f)([\s;&|]|$)")


def main() -> int:
    event = json.load(sys.stdin)
    command = event["tool_input"].get("command", "")
    if FORCED_PUSH.search(command):
        print("A forced push can destroy other people's work. Use --force-with-lease.", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
