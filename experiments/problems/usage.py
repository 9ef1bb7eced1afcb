"""What the source of a function does with the names in it."""

import ast
import functools
import linecache
from types import CodeType

import attrs

_MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert", "pop"}
    | {"popitem", "popleft", "remove", "reverse", "setdefault", "sort", "update"}
)
_INCIDENTAL = frozenset(
    {"time", "time_ns", "monotonic", "perf_counter", "process_time", "now", "today", "strftime"}
    | {"getpid", "current_process", "gethostname", "getsockname", "uuid1", "uuid4", "cpu_count"}
)
CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__", "__attrs_post_init__"})
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@attrs.define
class Usage:
    """Variables go by their names, attributes by `.name`, and keys by `[name`."""

    words: set[str] = attrs.Factory(set)  # all names and text, with no prefix
    assigned: set[str] = attrs.Factory(set)
    mutated: set[str] = attrs.Factory(set)  # in place, if they hold containers
    by_key: set[str] = attrs.Factory(set)  # read as name["key"]
    whole: set[str] = attrs.Factory(set)  # read in any other way
    incidental: set[str] = attrs.Factory(set)  # made from the clock, the process id or the like
    imported: set[str] = attrs.Factory(set)

    @property
    def size(self) -> int:
        return sum(map(len, attrs.astuple(self, recurse=False)))

    def add(self, other: "Usage") -> None:
        for field in attrs.fields(Usage):
            getattr(self, field.name).update(getattr(other, field.name))


def usage_of(code: CodeType) -> Usage:
    """Where Python has no source, as at its prompt, only the words are known.

    The answer is shared, so it must not be changed.
    """
    return _usage_in("".join(linecache.getlines(code.co_filename)), code)


@functools.lru_cache(1024)
def _usage_in(source: str, code: CodeType) -> Usage:
    usage = Usage(words=set(names_in(code)))
    functions, incidental = _parse(source)
    usage.incidental |= incidental
    for function in functions.get(code.co_firstlineno, ()):
        if getattr(function, "name", "<lambda>") == code.co_name:
            _read(function, {*code.co_varnames, *code.co_cellvars}, usage)
    if not (usage.whole or usage.by_key or usage.mutated):
        usage.whole |= {prefix + word for word in usage.words for prefix in ("", ".")}
    if code.co_name in CONSTRUCTORS:  # what it sets is what the object is
        usage.assigned = {name for name in usage.assigned if name.isidentifier()}
        usage.mutated = {name for name in usage.mutated if name.isidentifier()}
    return usage


def names_in(code: CodeType) -> list[str]:
    """The global variables and attributes that it may read."""
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in names_in(each))]


@functools.lru_cache(64)
def _parse(source: str) -> tuple[dict[int, list[_Function]], set[str]]:
    """A file's functions by their first lines, and the names that it gives incidental values."""
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):  # the file is being edited
        return {}, set()
    found: dict[int, list[_Function]] = {}
    incidental: set[str] = set()
    for node in nodes:
        if isinstance(node, _Function):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            found.setdefault(first, []).append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            inside = list(ast.walk(node))
            called = {_name(each.func).lstrip(".") for each in inside if isinstance(each, ast.Call)}
            if called & _INCIDENTAL or {_name(each) for each in inside} & incidental:
                incidental |= {_name(each) for each in inside if _is_stored(each)} - {""}
    return found, incidental


def _name(node: ast.AST) -> str:
    return f".{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _read(function: _Function, local: set[str], usage: Usage) -> None:
    def name_of(node: ast.AST) -> set[str]:
        match node:
            case ast.Name(name) if name not in local:
                return {name}
            case ast.Attribute(_, name):
                return {f".{name}"}
            case ast.Subscript(_, ast.Constant(str(key))):
                return {f"[{key}"}
            case ast.Subscript(inner):
                return name_of(inner)
        return set()

    keyed: set[ast.AST] = set()
    only_added: set[ast.AST] = set()
    for node in ast.walk(function):  # which comes to a node before those inside it
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                stores = (n for n in ast.walk(function) if isinstance(n, ast.Name))
                usage.assigned |= {n.id for n in stores if _is_stored(n)} & set(names)
            case ast.Import(aliases):
                usage.imported |= {alias.name for alias in aliases}
            case ast.ImportFrom(str(module), _, 0):
                usage.imported.add(module)
            case ast.Constant(str(text)):
                usage.words.add(text)
            case ast.Subscript(inner, ast.Constant(str())) | ast.Call(
                ast.Attribute(inner, "get"), [ast.Constant(str()), *_]
            ):
                keyed.add(inner)
                usage.assigned |= name_of(node) if _is_stored(node) else set()
            case ast.Subscript(inner) if _is_stored(node):
                usage.mutated |= name_of(inner)
            case ast.Call(ast.Attribute(inner, method)) if method in _MUTATORS:
                usage.mutated |= name_of(inner)
                only_added |= {inner} if method in ("append", "add", "extend") else set()
            case ast.Name() | ast.Attribute() if node in only_added:
                pass
            case ast.Attribute() if _is_stored(node):
                usage.assigned |= name_of(node)
            case ast.Name(name):
                (usage.by_key if node in keyed else usage.whole).add(name)
            case ast.Attribute(_, name):
                (usage.by_key if node in keyed else usage.whole).add(f".{name}")


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
