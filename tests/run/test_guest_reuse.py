"""A guest outlives a failure only where that can't change what a student is told."""

import pytest
from msgspec.structs import replace
from support import files_in_page, numbered_cases, write

from grader.model.listing import Listing
from grader.run.self_contained import is_self_contained
from grader.sandbox import Program, Sandbox


@pytest.fixture
def launches(monkeypatch):
    """For each run of a case, whether a used guest was waiting. Traced runs are left out."""
    found = []
    real_open = Sandbox.open

    def counting_open(sandbox, program, job, *args):
        opened = real_open(sandbox, program, job, *args)
        if program.listing.sources[""] and not job.is_traced:
            found.append(sandbox.is_in_batch)
        return opened

    monkeypatch.setattr(Sandbox, "open", counting_open)
    return found


def shown(case):
    """Only the first failure of a kind is explained, so the message's first line is compared."""
    first_line = case.message.partition("\n")[0]
    return replace(case, seconds=0, replay=b"", hint="", message=first_line)


@pytest.mark.parametrize(
    "source",
    [
        "def f(x):\n    print('at', x)\n    return x + 1",
        "import math\ndef f(x):\n    return math.sqrt(x - 2)",
        "seen = []\ndef f(x):\n    seen.append(x)\n    return len(seen)",
        "import random\ndef f(x):\n    return random.random()",
        "def g(x):\n    return x",
        "print('loading')\nnothing",
        "def f(x):\n    return f(x)",
        "def f(x):\n    try:\n        return f(x) + 1\n    except Exception:\n        return 0",
        "def f(x):\n    exit(x)",
        "def f(x):\n    file = open('a', 'x')\n    return -1",
    ],
)
def test_a_self_contained_program_fails_in_one_guest_just_as_it_does_alone(bench, launches, source):
    bench.given(cases=numbered_cases(3))
    launches.clear()
    together = bench.grade(source).cases
    assert launches == [False, True, True]
    alone = [bench.case(source, case.name) for case in together]
    assert list(map(shown, together)) == list(map(shown, alone))


def test_a_crash_leaves_a_portable_guest_usable(any_bench):
    cases = (
        any_bench.given(cases=numbered_cases(3)).grade("def f(x):\n    print(x)\n    1 / x").cases
    )
    assert [(case.verdict, case.output) for case in cases] == [
        ("crashed", "0\n"),
        ("wrong", "1\n"),
        ("wrong", "2\n"),
    ]


def test_any_other_program_gets_a_fresh_guest_after_each_failure(bench, launches):
    bench.given(cases=numbered_cases(3))
    launches.clear()
    bench.grade("import json\ndef f(x):\n    return x if x == 0 else -1")
    assert launches == [False, True, False, False]


def test_a_result_that_shows_an_address_is_run_again_alone(bench, launches):
    bench.given(cases=numbered_cases(2))
    launches.clear()
    bench.grade("def f(x):\n    return str(n for n in [x])")
    assert len(launches) == 3


def test_a_teachers_code_case_may_leave_state_too(bench):
    code = "from string import Template as T\nT.n = getattr(T, 'n', 0) + 1\nf(T.n)"
    cases = "".join(f'[[case]]\nname = "c{n}"\ncode = """{code}"""\n' for n in range(2))
    source = "def f(x):\n    return x\n"
    assert bench.given_cases(cases, source).grade(source).score == 2


@pytest.mark.parametrize(
    "source",
    [
        "import json",
        "import collections.abc",
        "from random import _inst",
        "def f():\n    import os",
        "import collections\ncollections.Counter.seen = 1",
        "import math\ndel math.pi",
        "setattr(exit, 'seen', 1)",
        "__import__('os')",
        "eval('1')",
        "().__class__",
        "(x for x in []).gi_frame",
        "class A: pass",
        "id(1)",
        "{abs, len}",
        "set([abs, len])",
        "import time\ntime.process_time()",
        "from time import *\nthread_time()",
        "from time import process_time as now",
        "import collections\ncollections.UserList.register(int)",
        "match 1:\n    case int(__class__=c): pass",
    ],
)
def test_what_is_not_self_contained(source):
    assert not is_self_contained(Program("a.py", {"a.py": b""}, Listing(source)), ())


def test_a_provided_module_is_not_the_library_of_that_name():
    program = Program("a.py", {"a.py": b""}, Listing("import string"))
    assert is_self_contained(program, ())
    assert not is_self_contained(replace(program, provided={"string": b"code"}), ())


def test_a_slow_case_after_quick_ones_gets_its_whole_limit(bench):
    source = """
        import os, time
        def f(x):
            end = time.process_time() + (0.25 if x == 1 else 0)
            while time.process_time() < end:
                pass
            return x
    """
    assert bench.given("limits.seconds = 0.5", cases=numbered_cases(3)).grade(source).score == 3


@pytest.mark.parametrize(
    "script",
    [
        "answer(37)",
        "try:\n    answer(37)\nfinally:\n    print('after')",
        "try:\n    answer(37)\nexcept:\n    answer(1)",
        "try:\n    answer(37)\nexcept:\n    1 / 0",
        "try:\n    answer(37)\nexcept:\n    for _ in range(10**8):\n        pass",
        "import threading\nthreading.Thread(target=answer, args=[37]).start()",
    ],
)
def test_nothing_after_a_win_counts_or_reaches_the_next_game(any_bench, script):
    files = files_in_page("worlds.md")
    files["assignment.toml"] += '\n[[case]]\nname = "again"\ninput = "numbers/37.txt"\n'
    any_bench.using(write("guess", files))
    cases = any_bench.grade(f"from oracle import *\nprint('before')\n{script}").cases
    assert [(case.verdict, case.output) for case in cases] == [("passed", "before\n")] * 2
