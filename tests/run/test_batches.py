"""One student's cases share a process, and no verdict shows it."""

import pytest
from support import Bench, make_assignment, numbered_cases

PRINTS_ITS_PROCESS = "import os\ndef f(x):\n    print(os.getpid())\n    return x\n"


@pytest.fixture(scope="module", params=["native", "portable"])
def three_cases(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    made = make_assignment(folder / "a", "limits.memory_mb = 100", cases=numbered_cases(3))
    return Bench(folder, portable=request.param == "portable").using(made)


@pytest.mark.parametrize("jobs", [1, 2])
def test_public_cases_share_one_process_and_hidden_ones_another(any_bench, jobs):
    cases = (
        any_bench.given(cases=numbered_cases(6, hidden=(1, 4)))
        .grade(PRINTS_ITS_PROCESS, jobs=jobs)
        .cases
    )
    public, hidden = ({c.output for c in cases if c.hidden is each} for each in (False, True))
    assert len(public) == len(hidden) == 1
    assert public != hidden


@pytest.mark.parametrize(
    ("left", "needed"),
    [
        ("SEEN.append(1)", "not SEEN"),
        ("builtins.len = lambda _: 7", "len([]) == 0"),
        ("math.pi = 3", "math.pi > 3"),
        ("json.JSONEncoder.item_separator = ';'", "json.dumps([1, 2], indent=1).count(',')"),
        ("open('left', 'w').close()", "not os.listdir()"),
        ("os.mkdir('in'); os.chdir('in')", "os.path.basename(os.getcwd()) != 'in'"),
        ("sys.stdout.close()", "print() is None"),
        ("os.environ['LEFT'] = '1'", "'LEFT' not in os.environ"),
        (
            "threading.Thread(target=time.sleep, args=[3], daemon=True).start()",
            "threading.active_count() == 1",
        ),
        ("json.JSONDecoder.room = bytes(70 << 20)", "bytes(70 << 20)"),
        ("random.random()", "random.random() == random.Random(0).random()"),
        ("sys.setrecursionlimit(60)", "sys.getrecursionlimit() == 1000"),
        ("sys.modules['json'] = None", "__import__('json')"),
    ],
)
def test_no_case_fails_through_what_an_earlier_one_left(three_cases, left, needed):
    source = f"""
        import builtins, json, math, os, random, sys, threading, time
        SEEN = []
        def f(x):
            if x:
                return x if {needed} else None
            {left}
            return x
    """
    assert [case.verdict for case in three_cases.grade(source).cases] == ["passed"] * 3


def test_a_timer_of_one_case_never_goes_off_in_the_next(bench):
    source = """
        import signal, time
        def f(x):
            if x == 0:
                signal.setitimer(signal.ITIMER_REAL, 0.05)
            time.sleep(0.1 * x)
            return x
    """
    assert bench.given(cases=numbered_cases(2)).grade(source).score == 2


@pytest.mark.parametrize(
    ("left", "needed"),
    [
        ("math.left = 1", "hasattr(math, 'left')"),
        ("builtins.left = 1", "hasattr(builtins, 'left')"),
        ("decimal.getcontext().prec = 50", "decimal.getcontext().prec == 50"),
        ("logging.basicConfig()", "logging.getLogger().handlers"),
        ("sys.modules['left'] = type(sys)('left')", "'left' in sys.modules"),
    ],
)
def test_no_case_passes_through_what_an_earlier_one_left(three_cases, left, needed):
    source = f"""
        import builtins, decimal, logging, math, sys
        def f(x):
            if x:
                return x if {needed} else None
            {left}
            return x
    """
    assert [case.verdict for case in three_cases.grade(source).cases] == [
        "passed",
        "wrong",
        "wrong",
    ]


def test_each_case_has_its_own_clock_and_the_rest_go_on_after_a_stop(any_bench):
    source = """
        import time
        def f(x):
            end = time.process_time() + (1 if x == 3 else 0.08)
            while time.process_time() < end:
                pass
            return x
    """
    cases = any_bench.given("limits.seconds = 0.2", cases=numbered_cases(5)).grade(source).cases
    assert [case.verdict for case in cases] == ["passed"] * 3 + ["timeout", "passed"]


def test_each_case_has_its_own_input_and_output(any_bench):
    cases = "".join(f'[[case]]\nname = "c{n}"\nstdin = "{n}\\nleft over\\n"\n' for n in range(3))
    source = "import atexit\natexit.register(print, 'bye')\nprint(input() * 2, end='')\n"
    result = any_bench.given_cases(cases, source).grade(source)
    assert [(case.verdict, case.output) for case in result.cases] == [
        ("passed", f"{n}\n{n}{n}bye\n") for n in range(3)
    ]
