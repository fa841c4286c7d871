"""Compiles the regular expressions that a file passes to `re` as constants. Runs none of the file's statements."""
import _sre
import ast
import re

FLAG_NAMES = {"A", "ASCII", "I", "IGNORECASE", "M", "MULTILINE", "S", "DOTALL", "U", "UNICODE", "X", "VERBOSE"}
# A constant expression has only these nodes and attributes, so it can reach nothing but strings, flags and patterns.
CONSTANT_NODES = (
    *(ast.Constant, ast.Name, ast.Load, ast.Tuple, ast.List, ast.JoinedStr, ast.FormattedValue),
    *(ast.BinOp, ast.Add, ast.BitOr, ast.Attribute, ast.Call, ast.keyword),
)
CONSTANT_ATTRIBUTES = {"compile", "escape", "join", "pattern", *FLAG_NAMES}
# The index of the `flags` parameter of each function in `re`.
FLAGS_INDEXES = dict(compile=1, search=2, match=2, fullmatch=2, findall=2, finditer=2, split=3, sub=4, subn=4)


def compile_patterns(source):
    """Returns, for each pattern in `source`, the flags that it is given and the arguments of `_sre.compile`."""
    tree = ast.parse(source)
    constants = {"__builtins__": {}, "re": re}
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            constants.setdefault(statement.targets[0].id, evaluate_constant(statement.value, constants))
    entries = {}
    for call in filter(is_regex_call, ast.walk(tree)):
        flag_nodes = call.args[FLAGS_INDEXES[call.func.attr] :] + [k.value for k in call.keywords if k.arg == "flags"]
        pattern = evaluate_constant(call.args[0], constants)
        flags = evaluate_constant(flag_nodes[0], constants) if flag_nodes else 0
        try:
            entries[type(pattern), pattern, int(flags)] = int(flags), record_compilation(pattern, int(flags))
        except Exception:
            pass  # An argument is not constant, or the run reports an error or a warning.
    return list(entries.values())


def is_regex_call(node):
    function = isinstance(node, ast.Call) and node.args and node.func
    return isinstance(function, ast.Attribute) and function.attr in FLAGS_INDEXES and getattr(function.value, "id", "") == "re"


def evaluate_constant(node, constants):
    """Returns None unless `node` is a constant expression. A wrong value only adds a pattern that no run uses."""
    for child in ast.walk(node):
        if not isinstance(child, CONSTANT_NODES) or getattr(child, "attr", "join") not in CONSTANT_ATTRIBUTES:
            return None
    try:
        return eval(compile(ast.Expression(node), "", "eval"), constants)
    except Exception:
        return None


def record_compilation(pattern, flags):
    """Returns the arguments that `re` passes to `_sre.compile`, in types that can be marshalled."""
    if flags & (re.DEBUG | re.LOCALE):
        raise ValueError("re does not cache a pattern with these flags")
    calls = []
    create_pattern, _sre.compile = _sre.compile, lambda *arguments: calls.append(arguments)
    try:
        re.purge()
        re.compile(pattern, flags)
    finally:
        _sre.compile = create_pattern
        re.purge()
    [(pattern, final_flags, code, *groups)] = calls
    return (pattern, int(final_flags), list(map(int, code)), *groups)
