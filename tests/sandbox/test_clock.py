"""The clock charges work and sleep, and not the wait for a processor."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from support import Bench, grader, make_assignment, needs_linux, results, write

from grader.model.limits import Limits
from grader.sandbox import Session, launcher, portable

WORK = """
import threading, time
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(1000))
def in_threads(count, seconds):
    threads = [threading.Thread(target=work, args=[seconds]) for _ in range(count)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
def f(x):
    {}
    return x
"""
HALF_A_SECOND = "[limits]\nseconds = 0.5"


@pytest.fixture
def _busy_machine():
    """Three busy processes for each core. The test is held to one core, to keep that cheap."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    spin = "import time\nend = time.time() + 60\nwhile time.time() < end: pass"
    # A session each, or a kernel that shares time by session would treat them as one.
    command = [sys.executable, "-c", spin]
    others = [subprocess.Popen(command, start_new_session=True) for _ in range(3)]
    yield
    for other in others:
        other.kill()
        other.wait()
    os.sched_setaffinity(0, cores)


@needs_linux
@pytest.mark.usefixtures("_busy_machine")
@pytest.mark.slow
def test_load_changes_no_verdict(any_bench):
    any_bench.given(HALF_A_SECOND)
    for work in "work(0.3)", "in_threads(1, 0.3)", "in_threads(3, 0.1)":
        case = any_bench.case(WORK.format(work))
        assert (case.verdict, case.borderline) == ("passed", False)
    assert any_bench.case(WORK.format("time.sleep(3)")).verdict == "timeout"


@needs_linux
@pytest.mark.parametrize(
    "work",
    [
        "work(0.4); time.sleep(0.4)",
        "[(work(0.005), time.sleep(0.005)) for _ in range(90)]",
        "in_threads(3, 0.25)",
        "threading.Event().wait(2)",
    ],
)
def test_all_work_and_sleep_add_up(bench, work):
    assert bench.given(HALF_A_SECOND).case(WORK.format(work)).verdict == "timeout"


def test_the_portable_launcher_counts_short_sleeps(tmp_path):
    bench = Bench(tmp_path, portable=True).given(HALF_A_SECOND)
    work = "[(work(0.002), time.sleep(0.02)) for _ in range(40)]"
    assert bench.case(WORK.format(work)).verdict == "timeout"


@needs_linux
def test_a_start_that_is_held_up_is_not_charged(tmp_path, monkeypatch):
    bench = Bench(tmp_path, portable=True).given()
    *python, start, folder = launcher.guest_command("single")
    slow = [*python, f"import time; time.sleep(1.2); {start}", folder]
    monkeypatch.setattr(launcher, "guest_command", lambda _module: slow)
    assert bench.body("import time\ntime.sleep(0.05)\nreturn x").seconds < 0.45


def test_the_portable_launcher_charges_no_wait_for_the_grader():
    with closing(portable.PortableLauncher()) as launcher:
        guest = launcher.launch()
        for _ in range(2):  # The guest has no request, so it gets no processor in the second gap.
            time.sleep(0.55)
            usage = guest.sample()
    assert usage.slept == 0


def test_importing_counts(bench):
    assert bench.given(HALF_A_SECOND).case(WORK.format("") + "work(0.7)").verdict == "timeout"


@pytest.mark.parametrize(
    ("times", "verdict", "borderline"),
    [
        ([1.5], "passed", False),
        ([1.7], "passed", True),
        ([2.1, 1.9], "passed", True),
        ([2.3, 1.0], "passed", True),
        ([2.1, 2.2], "timeout", True),
        ([2.5], "timeout", False),
    ],
)
def test_a_near_miss_is_marked_and_run_once_more(bench, monkeypatch, times, verdict, borderline):
    bench.given()
    remaining = list(times)
    call = Session.call

    def timed_call(session, *args, **options):
        seconds = remaining.pop(0)
        result = call(session, *args, **options)
        session.end()
        session.seconds = seconds
        return result

    monkeypatch.setattr(Session, "call", timed_call)
    case = bench.body("return x")
    assert (case.verdict, case.borderline, case.seconds) == (verdict, borderline, min(times))
    assert remaining == []


def test_a_starved_case_is_the_graders_failure(bench, monkeypatch):
    bench.given()
    monkeypatch.setattr(Limits, "hard_timeout", 0.3)
    case = bench.body("import time\ntime.sleep(1)")
    assert (case.verdict, case.score) == ("error", None)


def test_the_limit_can_be_scaled_and_the_results_say_so():
    make_assignment("a", "[limits]\nseconds = 0.1")
    write(".", {"s.py": WORK.format("work(0.2)")})
    grader("check", "a", "s.py", status=1)
    grader("grade", "a", "s.py", "--out", "out", "--time-scale", "5")
    assert results("out")["s"]["score"] == 1
    assert json.loads(Path("out/results.json").read_text())["time_scale"] == 5
