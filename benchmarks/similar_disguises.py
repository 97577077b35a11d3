"""Disguises a program as a student who copied it might. benchmarks/similar.py plants the copies.

It works on Python's syntax tree, and shares no code with the detector.
"""

import ast
import builtins
from collections.abc import Callable
from random import Random

# In these, {a} and {b} are new names, {n} is a number and {seen} is one of the program's own names.
UNUSED_FUNCTIONS = [
    "def {a}({b}):\n    total = 0\n    for item in {b}:\n        total += item * {n}\n"
    "    return total",
    "def {a}({b}, limit={n}):\n    kept = []\n    while {b} and len(kept) < limit:\n"
    "        kept.append({b}.pop())\n    kept.sort()\n    return kept[::-1]",
    "def {a}({b}):\n    if {b} <= {n}:\n        return 1\n    return {b} * {a}({b} - 1)",
    "def {a}(text):\n    {b} = dict()\n    for word in text.split():\n        if word in {b}:\n"
    "            {b}[word] += {n}\n        else:\n            {b}[word] = 1\n    return {b}",
]
UNUSED_ASSIGNMENTS = [
    "{a} = {n}",
    "{a} = []",
    "{a} = 'step {n}'",
    "{a} = {seen}",
    "{a} = len(str({n})) * 2",
    "{a} = {n}\n{b} = {a} + 1",
    "{a}, {b} = {n}, None",
]
DEAD_BLOCKS = [
    "if False:\n    print({seen}, {n})",
    "if False:\n    {seen} = {n}\n    print('here')",
    "if 0:\n    for {a} in range({n}):\n        {seen}.append({a})",
    "while False:\n    {seen} += 1",
    "if 1 > 2:\n    raise ValueError({seen})",
]
# These do run, but change nothing that matters.
BUSY_WORK = [
    "for {a} in range(0):\n    pass",
    "{a} = []\n{a}.append({n})",
    "{a} = {n}\nif {a} < 0:\n    {a} = 0",
    "assert {n} > 0",
    "print(end='')",
]
WORDS = "value item result data count index total current other first last node step part".split()  # noqa: SIM905


def _new_name(random: Random) -> str:
    return f"{random.choice(WORDS)}_{random.choice(WORDS)}{random.randrange(1000)}"


def _filled(template: str, seen: list[str], random: Random) -> list[ast.stmt]:
    source = template.format(
        a=_new_name(random),
        b=_new_name(random),
        n=random.randrange(2, 99),
        seen=random.choice(seen or ["None_"]),
    )
    return ast.parse(source).body


def rename(tree: ast.Module, keep: set[str], random: Random) -> None:
    """Give a new name to every variable, parameter and function, except those in `keep`."""
    own = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif isinstance(node, ast.arg):
            own.add(node.arg)
    own |= {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    new = {name: _new_name(random) for name in sorted(own - keep - set(dir(builtins)))}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new.get(node.arg, node.arg)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [new.get(name, name) for name in node.names]
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            node.name = new.get(node.name, node.name)


def reorder(tree: ast.Module, keep: set[str], random: Random) -> None:
    places = [place for place, node in enumerate(tree.body) if isinstance(node, ast.FunctionDef)]
    functions = [tree.body[place] for place in places]
    random.shuffle(functions)
    for place, function in zip(places, functions, strict=True):
        tree.body[place] = function


def add_functions(tree: ast.Module, keep: set[str], random: Random) -> None:
    for template in random.sample(UNUSED_FUNCTIONS, random.randint(1, 3)):
        place = random.randint(0, len(tree.body))
        tree.body[place:place] = _filled(template, [], random)


Disguise = Callable[[ast.Module, set[str], Random], None]


def _scatter(templates: list[str], chance: float) -> Disguise:
    """A disguise that puts one of the templates before some of the lines in each function."""

    def scatter(tree: ast.Module, keep: set[str], random: Random) -> None:
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        for function in functions:
            seen = [parameter.arg for parameter in function.args.args]
            for node in list(ast.walk(function)):
                if isinstance(node, ast.FunctionDef | ast.For | ast.While | ast.If | ast.With):
                    for place in reversed(range(len(node.body))):
                        if random.random() < chance:
                            node.body[place:place] = _filled(random.choice(templates), seen, random)

    return scatter


_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE,
    ast.Eq: ast.Eq, ast.NotEq: ast.NotEq,
}  # fmt: skip


def rewrite(tree: ast.Module, keep: set[str], random: Random) -> None:
    """Say the same in other words, at half the places where that is easy.

    It mirrors comparisons, swaps `if` and `else`, and gives a name to what is looped over or
    returned. The detector has no rule for any of these.
    """
    for node in list(ast.walk(tree)):
        if random.random() < 0.5:
            continue
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _MIRRORED:
            node.left, node.comparators = node.comparators[0], [node.left]
            node.ops = [_MIRRORED[type(node.ops[0])]()]
        if isinstance(node, ast.If) and node.orelse:
            node.test = ast.UnaryOp(ast.Not(), node.test)
            node.body, node.orelse = node.orelse, node.body
        if isinstance(node, ast.FunctionDef | ast.For | ast.While | ast.If):
            node.body = [new for old in node.body for new in _in_two_steps(old, random)]


def _in_two_steps(statement: ast.stmt, random: Random) -> list[ast.stmt]:
    name = ast.Name(_new_name(random), ast.Store())
    if isinstance(statement, ast.For):
        value, statement.iter = statement.iter, name
    elif isinstance(statement, ast.Return) and statement.value:
        value, statement.value = statement.value, name
    else:
        return [statement]
    return [ast.Assign([name], value, lineno=0), statement]


DISGUISES: dict[str, Disguise] = {
    "names": rename,
    "order": reorder,
    "assignments": _scatter(UNUSED_ASSIGNMENTS, 0.3),
    "dead blocks": _scatter(DEAD_BLOCKS, 0.15),
    "busy work": _scatter(BUSY_WORK, 0.1),
    "functions": add_functions,
    "rewrite": rewrite,
}
# Every copy has new comments and a new layout, so the first mix has those alone.
MIXES = [
    [],
    ["names"],
    ["names", "order"],
    ["functions"],
    ["assignments"],
    ["dead blocks"],
    ["names", "order", "functions"],
    ["names", "assignments", "dead blocks"],
    ["names", "busy work"],
    ["names", "order", "assignments", "dead blocks", "busy work", "functions"],
]


def disguise(source: str, mix: list[str], keep: set[str], random: Random) -> str:
    """`mix` names the disguises to apply. `keep` has the names that the assignment asks for."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef) and ast.get_docstring(node):
            node.body[0] = ast.Expr(ast.Constant(" ".join(random.sample(WORDS, 5))))
    for name in mix:
        DISGUISES[name](tree, keep, random)

    indentation = random.choice(["  ", "\t", "    "])
    lines = []
    for line in ast.unparse(tree).split("\n"):
        code = line.lstrip(" ")
        margin = indentation * ((len(line) - len(code)) // 4)
        if random.random() < 0.15:
            lines += ["", f"{margin}# {' '.join(random.sample(WORDS, 4))}"]
        lines.append(margin + code)
    return "\n".join(lines) + "\n"
