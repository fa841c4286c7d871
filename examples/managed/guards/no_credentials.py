"""Refuses a prompt or a tool call that contains a key or a token. The message never quotes the credential."""

import json
import re
import sys

# Only patterns with a low false positive rate.
PATTERNS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----(\s|\\n){0,20}[A-Za-z0-9+/]{40}",
    "an AWS access key": r"\b(AKIA|ASIA)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b",
    "a GitHub token": r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{82})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "a Slack token": r"\bxox[abprs]-\d{8,}-[\w-]{10}",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "a Stripe key": r"\b[sr]k_live_[A-Za-z0-9]{24}",
    "a model provider's key": r"\b(sk-(ant|proj)-[\w-]{40}|AIza[\w-]{35})",
}


def iter_strings(value):
    """Yields every string nested in `value`, except `old_string`, so that an edit can remove a credential."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from iter_strings(item)
    elif isinstance(value, dict):
        yield from iter_strings([item for key, item in value.items() if key != "old_string"])


event = json.load(sys.stdin)
text = "\n".join(iter_strings([event.get("prompt"), event.get("tool_input")]))
for name, pattern in PATTERNS.items():
    if re.search(pattern, text):
        print(f"The input appears to contain {name}. Read the value from the environment instead.", file=sys.stderr)
        sys.exit(2)
