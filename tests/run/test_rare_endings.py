"""Rules, limits and failures that few submissions meet still give the right grade."""

import errno
import os
import subprocess

import pytest
from support import (
    IDENTITY,
    grader_here,
    make_assignment,
    needs_linux,
    numbered_cases,
    results,
    write,
)

TESTS = "import answer\ndef test_one(): assert answer.f(1) == 1\ndef test_two(): assert answer.f(2)"


@pytest.mark.parametrize(
    "unused",
    [
        "import builtins\ndef g():\n    return builtins.eval('1')",
        "def g():\n    from builtins import eval as run",
    ],
)
def test_a_banned_builtin_is_found_under_another_name_even_if_it_never_runs(bench, unused):
    case = bench.given('rules.banned = ["eval"]').case(f"{IDENTITY}{unused}")
    assert case.verdict == "forbidden"
    assert "eval" in case.message


@pytest.mark.parametrize("module", ["builtins", "pytest"])
def test_a_star_import_excuses_no_banned_builtin(bench, module):
    source = f"from {module} import *\ndef f(x):\n    return eval('x')"
    assert bench.given('rules.banned = ["eval"]').case(source).verdict == "forbidden"


def test_a_rule_on_recursion_that_only_warns_costs_no_points(bench):
    recursive = "def f(x):\n    return x and 1 + f(x - 1)"
    bench.given('rules = { recursive = true, warn = ["recursive"] }', recursive)
    assert bench.case(recursive).warnings == ()
    case = bench.case(IDENTITY)
    assert (case.verdict, case.score) == ("passed", 1)
    assert "recurs" in " ".join(case.warnings)
    assert bench.body("return 2").verdict == "wrong"


def test_a_source_too_deep_to_measure_is_the_students_failure(bench):
    case = bench.given("rules.max_complexity = 5").body("return x" + " + 0" * 900)
    assert case.verdict in ("forbidden", "invalid")


def test_a_source_that_cannot_run_fails_every_test(bench):
    bench.given_tests(TESTS, 'rules.banned = ["eval"]')
    assert set(bench.verdicts("def f(x)").values()) == {"invalid"}
    assert set(bench.verdicts("def f(x): return eval('x')").values()) == {"forbidden"}


@needs_linux
@pytest.mark.parametrize("has_tests", [False, True])
def test_a_sandbox_that_cannot_be_set_up_gives_errors_and_no_zero(bench, monkeypatch, has_tests):
    def refuse(*_args, **_options):
        raise OSError(errno.EMFILE, "Too many open files")

    if has_tests:
        bench.given_tests(TESTS)
    else:
        bench.given(cases=numbered_cases(2))
    monkeypatch.setattr("socket.recv_fds", refuse)
    cases = bench.grade(IDENTITY).cases
    assert [(case.verdict, case.score) for case in cases] == [("error", None)] * 2
    assert "Too many open files" in cases[0].message


@needs_linux
def test_workers_that_always_die_give_errors_which_are_run_again(monkeypatch):
    test_process, start = os.getpid(), subprocess.Popen

    def die_in_a_worker(*args, **options):
        if os.getpid() != test_process:
            os._exit(1)
        return start(*args, **options)

    make_assignment("a")
    write("class", {"s/answer.py": IDENTITY, "t/answer.py": IDENTITY + "T = 1"})
    with monkeypatch.context() as patch:
        patch.setattr("subprocess.Popen", die_in_a_worker)
        status, said = grader_here("grade a class --out out --jobs 2")
    assert status == 3, said
    assert [result["score"] for result in results("out").values()] == [None, None]
    assert grader_here("grade a class --out out --jobs 1")[0] == 0
    assert [result["score"] for result in results("out").values()] == [1, 1]


@pytest.mark.parametrize(("handed_in", "score"), [("21:59:00Z", 1), ("22:01:00Z", 0.5)])
def test_a_deadline_with_an_offset_needs_no_time_zone(handed_in, score):
    make_assignment("a", "late = { due = 2026-03-06T23:59:00+02:00, per_day = 0.5 }")
    write("class", {"s/answer.py": IDENTITY, "t/answer.py": IDENTITY})
    grader_here("grade a class --out out --jobs 1")
    times = f"s.handed_in = 2026-03-06T{handed_in}\nt.handed_in = 2026-03-07T00:01:00"
    write("out", {"overrides.toml": f"[student]\n{times}"})
    status, said = grader_here("grade a class --out out --jobs 1")
    assert status == 0, said
    assert [result["score"] for result in results("out").values()] == [score, 0.5]
