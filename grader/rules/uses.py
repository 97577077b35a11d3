"""Finds where the code uses a builtin, a method, a statement or an expression."""

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator

from grader.common.syntax import last_name
from grader.model.constructs import BUILTIN_METHODS, BUILTIN_TYPES, SYNTAX, is_builtin
from grader.rules import checks
from grader.rules.walking import FUNCTIONS, Node, Scopes

_LITERALS = ast.List, ast.ListComp, ast.Dict, ast.DictComp, ast.Set, ast.SetComp, ast.Tuple
_JUMPS = ast.Return, ast.Raise, ast.Break, ast.Continue
# With one of these, code can call a function without naming it.
_REFLECTION = {
    *("getattr", "globals", "locals", "vars", "eval", "exec", "__dict__", "__getattribute__"),
    *("__import__", "attrgetter", "methodcaller", "inspect", "doctest", "unittest", "pytest"),
}
_NEVER_CALL_METHODS = {"math", "random", "re", "string", "sys", "time"}
# Python itself calls these, as `print(file=x)` calls `x.write`.
_PROTOCOL_METHODS = {
    *("read", "readline", "write", "flush", "fileno", "close"),
    *("keys", "items", "send", "throw", "mro"),
}


class Uses:
    """Tells Python's own methods from the student's, given all the nodes of a submission."""

    def __init__(self, nodes: list[Node], own_modules: Collection[str]) -> None:
        self._own_modules = own_modules
        self._own_attributes: set[str] = set()
        self._modules: dict[str, str] = {}  # the top-level module that each imported name is from
        self._called: set[ast.AST] = set()
        # Each value that a variable is given, or None where that is unknown.
        self._values: dict[object, list[Node | None]] = defaultdict(list)
        assigned: dict[ast.AST, Node] = {}
        for node, scopes in nodes:  # A parent comes before its children.
            match node:
                case ast.ClassDef(body=body):
                    self._own_attributes.update(*map(defined_names, body))
                case ast.Import(aliases):
                    for alias in aliases:
                        top = alias.name.partition(".")[0]
                        self._modules[alias.asname or top] = top
                case ast.ImportFrom("os", aliases):
                    self._modules |= {a.asname or a.name: "os" for a in aliases if a.name == "path"}
                case ast.Call(function, args, keywords):
                    self._called |= {function, *(k.value for k in keywords if k.arg == "key")}
                    if last_name(function) in ("map", "filter", "partial", "reduce"):
                        self._called.update(args[:1])
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(items)) if len(targets) == len(
                    items
                ):
                    assigned |= {t: Node(v, scopes) for t, v in zip(targets, items, strict=True)}
                case ast.Assign(targets, value):
                    assigned |= dict.fromkeys(targets, Node(value, scopes))
                case ast.AnnAssign(target, value=ast.expr() as value):
                    assigned[target] = Node(value, scopes)
                case ast.arg(name):
                    self._values[_variable(ast.Name(name), scopes)].append(None)
                case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                    self._values[_variable(node, scopes)].append(assigned.get(node))
                    if isinstance(node, ast.Attribute) and _may_hide(node, assigned.get(node)):
                        self._own_attributes.add(node.attr)
        names = (each for each in nodes if isinstance(each.syntax, ast.Name))
        for variable in {_variable(*each) for each in names if each.syntax in self._called}:
            # Calling an alias calls what it was given.
            self._called.update(value.syntax for value in self._values.get(variable, ()) if value)
        self._builtin_variables: set[object] = set()  # Empty for now, so no alias is followed.
        self._builtin_variables = {
            variable
            for variable, values in self._values.items()
            if all(value and self._is_builtin_value(*value) for value in values)
        }

    def lines(self, name: str, nodes: list[Node], *, only_sure: bool) -> Iterator[int]:
        """The line of each use. `only_sure` leaves out a method that may be the student's own."""
        if is_builtin(name):
            yield from (line for _name, line in checks.banned_builtins(nodes, [name]))
            return
        for node, scopes in nodes:
            if name in SYNTAX:
                parts = node.ops if isinstance(node, ast.Compare) else [node]
                is_use = any(isinstance(part, SYNTAX[name]) for part in parts)
            else:
                is_use = self._is_method(name, node, scopes, only_sure)
            if is_use and hasattr(node, "lineno"):  # An operator has none; its comparison has.
                # In a chain of calls on several lines, a method's name is on its last line.
                last_line = node.end_lineno if isinstance(node, ast.Attribute) else None
                yield last_line or node.lineno

    def _is_method(self, name: str, node: ast.AST, scopes: Scopes, only_sure: bool) -> bool:
        qualifier, _dot, method = name.rpartition(".")
        # `.join` and `.count` mean a builtin type's methods, not `os.path.join` or `args.count`.
        of_builtin = method in BUILTIN_METHODS and qualifier in ("", *BUILTIN_TYPES)
        owner: ast.AST | None
        match node:
            case ast.Attribute(owner, found, ast.Load()) if found == method:
                is_called = node in self._called
            case ast.Call(function, args) if checks.looked_up(node) == method:
                owner = args[0] if len(args) > 1 else getattr(function, "value", None)
                is_called = True
            case ast.Subscript(ast.Attribute(owner, "__dict__"), ast.Constant(key)) if (
                key == method
            ):
                is_called = node in self._called
            case ast.ImportFrom(str(module), aliases) if not of_builtin:
                is_own = module.partition(".")[0] in self._own_modules
                return not is_own and any(alias.name == method for alias in aliases)
            case _:
                return False
        if owner and self._is_builtin_value(owner, scopes):
            return True
        module = self._module_of(owner)
        if module in self._own_modules or (of_builtin and module in sys.stdlib_module_names):
            return False
        if module or not only_sure:
            return True
        return method not in self._own_attributes and (is_called or not of_builtin)

    def _module_of(self, node: ast.AST | None) -> str:
        """The module of `os` or `os.path`. Any other attribute, like `sys.argv`, is a value."""
        if isinstance(node, ast.Attribute) and node.attr == "path":
            return "os" if self._module_of(node.value) == "os" else ""
        return self._modules.get(node.id, "") if isinstance(node, ast.Name) else ""

    def _is_builtin_value(self, node: ast.AST, scopes: Scopes) -> bool:
        """Whether it is surely a builtin type, or a value of one."""
        match node:
            case ast.Name(name) | ast.Call(ast.Name(name)) if name in (*BUILTIN_TYPES, "sorted"):
                if not any(name in scope for scope in scopes):
                    return True
            case ast.Constant(value):
                return value is not None
        if isinstance(node, ast.Name | ast.Attribute):
            return _variable(node, scopes) in self._builtin_variables
        return isinstance(node, _LITERALS)


def defined_names(statement: ast.AST) -> list[str]:
    """The names that a `def`, a `class` or an assignment binds."""
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Assign(targets):
            return [n.id for each in targets for n in ast.walk(each) if isinstance(n, ast.Name)]
        case ast.AnnAssign(ast.Name(name)):
            return [name]
    return []


def without_dead_code(nodes: list[Node], is_program: bool) -> list[Node]:
    """Leave out what surely never runs, so that it can't satisfy `required`."""
    present = {node for node, _scopes in nodes}
    children = {child for node in present for child in ast.iter_child_nodes(node)}
    by_name_only = _called_only_by_name(present, is_program)
    waiting: dict[str, list[ast.AST]] = defaultdict(list)  # functions that no live code has named
    named: set[str] = set()
    live: set[ast.AST] = set()
    pending = list(present - children)
    while pending:
        node = pending.pop()
        if node in by_name_only and by_name_only[node] not in named:
            waiting[by_name_only[node]].append(node)
        elif node in present:
            name = node.name if isinstance(node, ast.alias) else last_name(node)
            named.add(name)
            pending += waiting.pop(name, [])
            pending += _live_children(node)
            if not _is_idle_loop(node):
                live.add(node)
    return [each for each in nodes if each.syntax in live]


def _live_children(node: ast.AST) -> list[ast.AST]:
    """The parts of a node that may run. An idle loop still evaluates its header and its `else`."""
    dead: set[ast.AST] = set()
    for block in (getattr(node, field, None) for field in ("body", "orelse", "finalbody")):
        if isinstance(block, list):
            jumps = (at for at, each in enumerate(block) if isinstance(each, _JUMPS))
            dead.update(block[next(jumps, len(block)) + 1 :])
    if isinstance(node, ast.For | ast.While) and _is_idle_loop(node):
        dead.update(node.body)
    if isinstance(node, ast.If) and isinstance(node.test, ast.Constant):
        dead.update(node.orelse if node.test.value else node.body)
    return [child for child in ast.iter_child_nodes(node) if child not in dead]


def _called_only_by_name(nodes: Collection[ast.AST], is_program: bool) -> dict[ast.AST, str]:
    """The functions, with their names, that can't run unless the student's code names them."""
    modules = {each.module or "" for each in nodes if isinstance(each, ast.ImportFrom)}
    modules |= {a.name for each in nodes if isinstance(each, ast.Import) for a in each.names}
    if not _REFLECTION.isdisjoint({*modules, *map(last_name, nodes)}):
        return {}
    # Cases can call any function of a module, but not one of a program or a function.
    owners: tuple[type, ...] = (*FUNCTIONS, ast.Module) if is_program else FUNCTIONS
    # A library may call the methods of an object that it is given, or of a subclass of its own.
    if is_program and modules <= _NEVER_CALL_METHODS:
        owners += (ast.ClassDef,)
    found: dict[ast.AST, str] = {}
    for node in nodes:
        body = getattr(node, "body", None)
        if isinstance(node, owners) and isinstance(body, list):
            for each in body:
                if isinstance(each, ast.FunctionDef) and not each.decorator_list:
                    is_implicit = each.name.startswith("__") or each.name in _PROTOCOL_METHODS
                    if not (is_implicit and isinstance(node, ast.ClassDef)):
                        found[each] = each.name
    return found


def _may_hide(attribute: ast.Attribute, value: Node | None) -> bool:
    """Whether an assignment may explain a use. `self.count = 0` doesn't explain `x.count(1)`."""
    may_be_function = value and isinstance(value.syntax, ast.Name | ast.Attribute | ast.Lambda)
    return bool(may_be_function) or attribute.attr not in BUILTIN_METHODS


def _is_idle_loop(statement: ast.AST) -> bool:
    """Whether it is a loop that never starts, or that does nothing."""
    match statement:
        case ast.While(ast.Constant(value)) | ast.For(iter=ast.Constant(value)) if not value:
            return True
        case ast.While(ast.Constant(), [ast.Break()]) | ast.For(body=[ast.Pass()]):
            return True
        case ast.For(iter=ast.List([]) | ast.Tuple([])):
            return True
        case ast.For(iter=ast.Call(ast.Name("range"), [ast.Constant(0)])):
            return True
    return False


def _variable(node: ast.AST, scopes: Scopes) -> object:
    """A key for a variable. All attributes of one name count as one variable."""
    name = last_name(node)
    if isinstance(node, ast.Attribute):
        return name
    return name, next((id(scope) for scope in reversed(scopes) if name in scope), 0)
