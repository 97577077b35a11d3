"""The import ban and the other course rules: nothing slips by, and nothing honest is flagged."""

import pytest

RULES = """
[rules]
imports = ["random", "time", "collections", "dataclasses", "json"]
banned = ["eval", "exec", "input"]
{}
[provides]
images = "images"
helper = "helper.py"
"""
HELPER = {
    "helper.py": """
        import os
        count, chosen = 0, print
        def bump():
            global count
            count += 1
        def choose(function):
            global chosen
            chosen = function
    """
}


def ruled(bench, more=""):
    return bench.given(RULES.format(more), files=HELPER)


@pytest.mark.parametrize(
    "line",
    [
        "import os",
        "from os.path import join",
        "import importlib",
        "import builtins",
        "__import__('os')",
        "__import__('o' + 's')",
        "__import__('o' + 's', globals(), globals(), []).getcwd()",
        "random._os",
        "getattr(random, '_' + 'os')",
        "vars(random)['_' + 'os'].getcwd()",
        "from random import _os",
        "random._urandom(1)",
        "images.zlib",
        "from images import struct",
        "[m.pack for m in vars(images).values() if repr(m).startswith('<module')]",
        "__import__('helper').os",
        "__import__('json').decoder.re",
        "images.load.__globals__",
        "getattr(images.load, '__glo' + 'bals__')",
        "().__class__.__base__.__subclasses__()",
        "type.__dict__['__subclasses__'](object)",
        "vars(len.__self__)['__imp' + 'ort__']('os').listdir()",
        "eval('1')",
        "run = exec",
        "input()",
        "getattr(__builtins__, 'ev' + 'al')('1')",
        "vars(len.__self__)['ev' + 'al']('1')",
    ],
)
def test_a_violation_is_found_with_its_line_even_if_it_is_caught(bench, line):
    source = f"import images, random\ndef f(x):\n    try:\n        {line}\n"
    source += "    except: pass\n    return x"
    case = ruled(bench).case(source)
    assert (case.verdict, case.line) == ("forbidden", 4)
    assert case.message.startswith("line 4: ")


def test_the_portable_launcher_has_the_same_rules(any_bench):
    assert ruled(any_bench).body("__import__('o' + 's')").verdict == "forbidden"


def test_reading_the_source_finds_what_never_runs(bench):
    case = ruled(bench).case("def unused():\n    import os\ndef f(x):\n    return x\n")
    assert (case.verdict, case.line) == ("forbidden", 2)
    assert "You may import only collections, dataclasses, helper, images, json" in case.message


@pytest.mark.parametrize(
    "source",
    [
        "if __name__ == '__main__':\n    import os\n    eval(input())",
        "if '__main__' == __name__:\n    import sys",
        "from __future__ import annotations",
        "class A:\n    def __eq__(s, o): return s.__dict__ == o.__dict__\nA().__class__.__name__",
        "class A:\n    def eval(self): return 1\n    input = 2\nA().eval()",
        "def g(input): return input\nexec = 3\nprint(exec)",
        "def eval(x): return x\neval(1)",
        "più = 'é'.encode('cp1252').decode('cp850') + '\\N{BULLET}'.encode('idna').decode()",
        "import time\ntime.strptime('2020', '%Y')",
        "import collections\ncollections.namedtuple('P', 'x y')(1, 2)\nimport collections.abc",
        "import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: 'int' = 0\nrepr(P())",
        "from random import *\nfrom images import *\nfrom helper import *\nchoice([load, bump])",
        "import random as r\nr.Random(1).sample(range(9), 2); r._inst; dir(r); r.__name__; repr(r)",
        "import helper\nhelper.bump()\nassert helper.count == 1\nhelper.count = 5\nhelper.bump()\n"
        "assert helper.count == 6",
        "import helper\nhelper.choose(len)\nassert helper.chosen is len",
        "def g(a: eval[int], b: input | None = None) -> exec: pass",
        "import random\n[getattr(random, name) for name in dir(random)]",
        "from json import decoder, loads\nloads('1')",
        "'import os; eval(1)'  # import os",
        "class A: pass\na = A()\na._os = 1\na._os\n__import__('random')",
    ],
)
def test_honest_code_raises_no_alarm(bench, source):
    case = ruled(bench).case(f"{source}\ndef f(x):\n    return x\n")
    assert (case.verdict, case.message, case.warnings) == ("passed", "", ())


@pytest.mark.parametrize(
    "source",
    [
        "if __name__ == '__main__':\n    pass\nelse:\n    import os",
        "__name__ = '__main__'\nif __name__ == '__main__':\n    import os",
        "class A:\n    def input(self):\n        return input()",
    ],
)
def test_a_guard_or_a_method_of_the_same_name_excuses_nothing_else(bench, source):
    assert ruled(bench).case(f"{source}\ndef f(x):\n    return x\n").verdict == "forbidden"


def test_a_rule_can_be_a_warning(bench):
    ruled(bench, 'warn = ["imports", "banned"]')
    case = bench.body("import math\n__import__('o' + 's').getcwd()\nreturn eval('x')")
    assert case.passed
    assert sorted(warning[:12] for warning in case.warnings) == [
        "line 2: math",
        "line 3: os i",
        "line 4: eval",
    ]


def test_structure_rules(bench):
    ruled(bench, "no_global = true\nmax_complexity = 3")
    assert "line 2: `global y`" in bench.body("global y\nreturn x").message
    assert bench.body("if x and x > 0: return x").passed
    case = bench.body("if x and x > 0 and x < 5: return x")
    assert case.verdict == "forbidden"
    assert "f has a cyclomatic complexity of 4; the most allowed is 3" in case.message


def test_without_rules_nothing_is_banned(bench):
    assert bench.body("import os\nf.__globals__\nreturn eval('x')").passed


def test_using_a_library_that_came_with_a_star_is_a_violation(bench):
    case = ruled(bench).case("from helper import *\ndef f(x):\n    os.getcwd()")
    assert (case.verdict, case.line) == ("forbidden", 3)
