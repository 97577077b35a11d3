"""`banned` and `required` on methods and statements, for a file and for one function."""

import pytest

from grader import rules
from grader.common.errors import AssignmentError
from grader.model.assignment import FunctionRules, Rules
from grader.model.constructs import construct

BAG = "class Bag:\n    def __init__(self): self.items = []\n    def sort(self): {}\n"


def lines(source, modules=None, is_program=False, **keys):
    sources = {"": source, **(modules or {})}
    found = rules.scan(sources, Rules(**keys), {}, is_program, is_program=is_program)
    return [violation.place.line for violation in found.violations]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (".sort", "def f(x):\n    x.sort()", [2]),
        (".sort", "x = 'a.sort()'  # x.sort()\ndef sort(x): pass\nsort(x)", []),
        (".sort", "list.sort(x)\ngetattr(x, 'sort')()\ns = x.sort\ns()", [1, 2, 3]),
        (".sort", "from operator import methodcaller\nmethodcaller('sort')(x)", [2]),
        (".sort", BAG.format("pass") + "def f(bag): bag.sort()\nBag().sort()", []),
        (".sort", BAG.format("self.items.sort()"), [3]),
        (".sort", BAG.format("pass") + "def f(x):\n    y = list(x)\n    y.sort()", [6]),
        (".sort", "import sys\nsys.argv.sort()", [2]),
        (".sort", "get_ipython().run_line_magic('time', 'x.sort()')", [1]),
        (".join", "import os\nos.path.join('a')\n''.join([])", [3]),
        (".sort", "list.__dict__['sort'](x)\na, b = x.sort, 1\na()", [1, 2]),
        (".sort", "(x\n  .copy()\n  .sort())", [3]),
        (".count", "self.count = 0\nprint(self.count)\nx.count(1)", [3]),
        (".count", "print(args.count)", []),
        ("math.sqrt", "import math as m\nm.sqrt(1)\nfrom math import sqrt", [2, 3]),
        ("sorted", "import builtins\ngetattr(builtins, 'sorted')", [2]),
        ("slice", "x[1:]\nslice(1)", [2]),
        ("slicing", "x[1:]\nx[1]", [1]),
        ("for", "[a for a in x]\nfor a in x: pass", [2]),
        ("comprehension", "sum(a for a in x)\n[1]", [1]),
        ("in", "for a in x: pass\n1 not in x", [2]),
        ("while", "if __name__ == '__main__':\n    while x: pass", []),
    ],
)
def test_banned(name, source, expected):
    assert lines(source, banned=frozenset([construct(name)])) == expected


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ("while x: x -= 1", True),
        ("while True: return x", True),
        ("'while'", False),
        ("while False: x -= 1", False),
        ("while True: break", False),
        ("if 0:\n        while x: x -= 1", False),
        ("return x\n    while x: x -= 1", False),
        ("def unused():\n        while x: print()", False),
    ],
)
def test_only_code_that_can_run_satisfies_required(body, counts):
    assert lines(f"def f(x):\n    {body}", required=frozenset(["while"])) == ([] if counts else [0])


def test_a_function_that_a_program_never_calls_does_not_count():
    source, required = "def f(x):\n    while x: x -= 1\n", frozenset(["while"])
    assert lines(source, is_program=True, required=required) == [0]
    assert lines(source + "f(1)", is_program=True, required=required) == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f(x): return x\ndef g(x): return sorted(x)", []),
        ("def f(x): return g(x)\ndef g(x): return sorted(x)", [2]),
        ("def f(g): return g(1)\ndef g(x): return sorted(x)", []),
        ("s = sorted\ndef f(x): return s(x)", [1]),
        ("f = sorted", [1]),
        ("TABLE = sorted('ab')\ndef f(x): return TABLE", []),
        ("def f(x): return sorted(x)\ndef f(x): return x", []),
        ("import tools\ndef f(x): return tools.g(x)", [3]),
        ("from tools import g as f", [3]),
        ("class A:\n    def a(s): sorted(s)\n    def b(s): sorted(s)\ndef f(x): A().b()", [3]),
    ],
)
def test_a_rule_on_a_function_covers_its_helpers_and_nothing_else(source, expected):
    modules = {"tools.py": "\n\ndef g(x): return sorted(x)"}
    assert lines(source, modules, function={"f": FunctionRules(banned=("sorted",))}) == expected


@pytest.mark.parametrize(
    ("name", "meant"),
    [("whlie", "while"), ("sort", ".sort"), (".srot", ".sort"), ("while loop", "while")],
)
def test_a_misspelt_name_gets_a_suggestion(name, meant):
    with pytest.raises(ValueError, match=f"Did you mean '{meant}'"):
        construct(name)


def test_a_misspelt_function_gets_a_suggestion():
    with pytest.raises(AssignmentError, match="Did you mean 'median'"):
        rules.validate_functions(Rules(function={"medain": FunctionRules()}), "def median(): 1")


def test_a_rule_on_the_file_names_the_line_and_the_rule(bench):
    bench.given('[rules]\nbanned = [".sort"]\nrequired = ["while"]')
    assert bench.body("[].sort()\nreturn x").message == (
        "This assignment asks you to use `while`, in code that runs.\n"
        "line 2: `.sort` is banned in this assignment.\n    [].sort()"
    )


def test_a_rule_on_a_method_finds_it_in_a_base_class():
    source = "class A:\n    def total(s): return sum(s)\nclass B(A): pass"
    assert lines(source, function={"B.total": FunctionRules(banned=("sum",))}) == [2]
    assert lines(source, function={"B.total": FunctionRules(required=("sum",))}) == []


WHILE = "while x: x -= 1"


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        (f"for i in range(1): pass\nelse:\n    {WHILE}", True),
        (f"while False: pass\nelse:\n    {WHILE}", True),
        (f"def f(x):\n    {WHILE}\nfor i in f(1): pass", True),
        (f"def f(x):\n    {WHILE}\n    f(x)", False),
        (f"def f(x):\n    {WHILE}\ndef g(): f(1)", False),
        (f"def f(x):\n    {WHILE}\ndef g(): f(1)\ng()", True),
        (f"def f(x):\n    {WHILE}\nglobals()['f'](1)", True),
        (f"class A:\n    def f(x):\n        {WHILE}\nA()", False),
        (f"class A:\n    def f(x):\n        {WHILE}\nA().f()", True),
        (f"class A:\n    def __init__(x):\n        {WHILE}\nA()", True),
        (f"class A:\n    def write(s, x):\n        {WHILE}\nprint(file=A())", True),
        (f"import cmd\nclass A(cmd.Cmd):\n    def do_f(s, x):\n        {WHILE}", True),
    ],
)
def test_required_follows_what_a_program_can_reach(source, counts):
    assert lines(source, is_program=True, required=frozenset(["while"])) == ([] if counts else [0])
