"""Resuming, regrading, overriding, and never harming what is there."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace
from support import (
    GRADER,
    IDENTITY,
    grader,
    make_assignment,
    needs_linux,
    numbered_cases,
    results,
    wait_until,
    write,
)

from grader.loading import load as loading
from grader.model.assignment import Comparison, Rules
from grader.model.limits import Limits
from grader.model.submission import Work
from grader.run.config import GradingConfig
from grader.sandbox import Isolation

GRADE = "grade", "a", "class", "--out", "out"
SLOW = "import time\ndef f(x):\n    time.sleep(0.15)\n    return x  # {}\n"


@pytest.fixture(autouse=True)
def _a_small_class(_work_apart):
    make_assignment("a", cases=numbered_cases(2))
    write("class", {"right.py": IDENTITY, "zero.py": "def f(x):\n    return 0"})


def cases_run(said):
    return int(re.search(r"ran (\d+) case", said)[1])


def test_results_json_keeps_to_the_contract():
    grader(*GRADE)
    data = json.loads(Path("out/results.json").read_text())
    assert (data["format"], data["assignment"]) == (1, "a")
    zero = data["submissions"][1]
    assert (zero["id"], zero["score"], zero["max_score"]) == ("zero", 1, 2)
    expected = {"name": "case-1", "verdict": "wrong", "score": 0, "max_score": 1, "hidden": False}
    assert expected.items() <= zero["cases"][1].items()
    assert zero["cases"][1]["message"].startswith("result: expected 1, got 0\n")


def test_a_regrade_runs_only_what_changed_and_says_whose_score_moved():
    assert cases_run(grader(*GRADE)) == 4
    first = Path("out/results.json").read_bytes()
    Path("out/students/zero.html").unlink()
    assert cases_run(grader(*GRADE)) == 0
    assert Path("out/results.json").read_bytes() == first
    assert Path("out/students/zero.html").exists()

    write("class", {"zero.py": IDENTITY + "# fixed"})
    said = grader(*GRADE)
    assert cases_run(said) == 2
    assert "zero: 1 -> 2, the submission changed (case-1: wrong -> passed)" in said

    make_assignment("a", cases=numbered_cases(3))
    Path("class/zero.py").unlink()
    said = grader(*GRADE)
    assert cases_run(said) == 1
    assert "right: 2 -> 3, the cases changed (case-2 was added)" in said
    assert "zero: 2 -> absent" in Path("out/changes.txt").read_text()
    assert os.listdir("out/feedback") == ["right.html"]
    assert cases_run(grader(*GRADE, "--fresh")) == 3


def test_whatever_could_change_a_verdict_changes_its_key(monkeypatch):
    assignment = loading.load("a")
    config = GradingConfig(assignment, Isolation("fork", 1, True))
    exercise = assignment.exercises[0]
    first = exercise.cases[0]
    changes = [
        {"limits": Limits(3, 512)},
        {"limits": Limits(2, 1)},
        {"rules": Rules(imports=frozenset())},
        {"provides": {"m": ""}},
        {"scripts": {"hooks": ""}},
        {"accept": ("x",)},
        {"cases": (replace(first, comparison=Comparison(tolerance=1)),)},
        {"cases": (replace(first, limits=Limits(3, 512)),)},
        {"expected": {"case-0": exercise.expected["case-1"]}},
    ]
    configs = [config, replace(config, time_scale=2), replace(config, python="3.99")]
    configs += [replace(config, isolation=Isolation("portable")), replace(config, libraries="")]
    assignments = [replace(assignment, exercises=(replace(exercise, **c),)) for c in changes]
    assignments.append(replace(assignment, language="it"))
    configs += [replace(config, assignment=other) for other in assignments]
    keys = {other.result_keys(Work(), [first])[0] for other in configs}
    keys.add(config.result_keys(Work(modules={"helper.py": ""}), [first])[0])
    monkeypatch.setattr("grader.run.config.grader_digest", lambda: "another")
    keys.add(replace(config).result_keys(Work(), [first])[0])
    assert len(keys) == len(configs) + 2


def start_slow_run():
    write("class", {f"slow{n}.py": SLOW.format(n) for n in range(12)})
    process = subprocess.Popen([*GRADER, *GRADE, "--jobs=2"], stdout=subprocess.DEVNULL)
    log = Path("out/.grader/results.sqlite-wal")
    wait_until(lambda: log.exists() and b"passed" in log.read_bytes())
    return process


@needs_linux
def test_a_second_run_is_kept_out_and_a_killed_one_is_resumed():
    grader(*GRADE)
    process = start_slow_run()
    process.send_signal(signal.SIGSTOP)
    assert "another run is using" in grader(*GRADE, status=2)
    process.kill()
    process.wait()
    assert "has not finished" in grader("export", "junit", "out", status=2)
    assert 0 < cases_run(grader(*GRADE)) < 24
    assert sum(result["score"] for result in results("out").values()) == 27


@needs_linux
@pytest.mark.parametrize("depth", [0, 1], ids=["worker", "fork server"])
@pytest.mark.slow
def test_losing_a_helper_process_never_costs_the_student(depth):
    process = start_slow_run()
    worker = psutil.Process(process.pid).children()[0]
    [worker, *worker.children()][depth].kill()
    assert process.wait() in ((0, 3) if depth else (0,))
    assert {c["verdict"] for c in results("out")["slow5"]["cases"]} <= {"passed", "error"}
    grader(*GRADE)
    assert sum(result["score"] for result in results("out").values()) == 27


@needs_linux
def test_a_full_disk_is_reported_and_the_run_goes_on_later():
    write("class", {f"s{n}.py": f"{IDENTITY}# {n}" for n in range(30)})
    limit = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, -1))"
    command = [sys.executable, "-c", f"{limit}; runpy.run_module('grader', run_name='__main__')"]
    done = subprocess.run([*command, *GRADE], capture_output=True, text=True)
    assert done.returncode == 3
    assert "the same command goes on" in done.stderr
    assert 0 < cases_run(grader(*GRADE)) < 64


def test_a_damaged_database_is_rebuilt():
    grader(*GRADE)
    Path("out/.grader/results.sqlite").write_bytes(b"nonsense" * 1000)
    assert cases_run(grader(*GRADE)) == 4


@pytest.mark.parametrize("name", ["results.json", "index.html", "grades.csv", "feedback/mine.txt"])
def test_files_that_are_not_the_graders_are_safe(name):
    write("out", {name: "mine"})
    assert "not the grader's" in grader(*GRADE, status=2)
    assert [path.read_text() for path in Path("out").rglob("*.*")] == ["mine"]


def test_results_inside_the_class_folder_are_not_a_student():
    for _ in range(2):
        grader("grade", "a", "class", "--out", "class/out/week-1")
    assert list(results("class/out/week-1")) == ["right", "zero"]


def test_an_override_survives_regrades_and_reaches_every_total():
    write("class", {"both/1/answer.py": IDENTITY, "both/2/answer.py": "f = None"})
    grader(*GRADE, status=3)
    decisions = (
        '[student.zero]\nscore = 1.75\nreason = "On appeal."\n[student.both]\nfile = "1/answer.py"'
    )
    write("out", {"overrides.toml": Path("out/overrides.toml").read_text() + decisions})
    assert "Run `grader grade` again" in grader("export", "junit", "out", status=2)
    assert "zero: 1 -> 1.75, overridden: On appeal." in grader(*GRADE)
    grader(*GRADE, "--fresh")
    grader("export", "junit", "out")
    assert [result["score"] for result in results("out").values()] == [2, 2, 1.75]
    for name in "grades.csv", "index.html", "feedback/zero.html", "junit.xml":
        assert "1.75" in Path("out", name).read_text("utf-8")
    write("out", {"overrides.toml": "[student.zero]\nscore = 2"})
    assert "needs a `reason`" in grader(*GRADE, status=2)


def test_the_graders_failure_is_loud_is_no_zero_and_is_not_kept(bench):
    folder = bench.given_an_image().assignment.folder
    write(folder, {"hooks.py": "def explain_image(*_):\n    raise KeyError('bug')"})
    write("one", {"s.py": "import images\ndef f(a, b):\n    images.save([[(0, 0, 0)] * 6] * 4, b)"})
    for _ in range(2):
        said = grader("grade", folder, "one", "--out", "out", status=3)
        assert "hooks.py, line 2" in said
        assert cases_run(said) == 1
    (result,) = results("out").values()
    assert result["score"] is result["cases"][0]["score"] is None
    assert Path("out/grades.csv").read_text().splitlines()[1].startswith("s,,,1,")
    grader("check", folder, "one/s.py", status=3)


@needs_linux
def test_a_terminal_gets_a_progress_bar_and_a_table():
    import pty

    write("class", {"[red]\x1b[2J.py": IDENTITY})
    ours, theirs = pty.openpty()
    subprocess.run([*GRADER, *GRADE], stdout=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert all(part in shown for part in ("Grading", "─", "[red]\\x1b[2J"))


def test_an_export_never_lags_behind_unnoticed():
    write("class", {"both/1/answer.py": IDENTITY, "both/2/answer.py": "f = None"})
    grader(*GRADE, status=3)
    grader("export", "junit", "out", status=3)
    write("out", {"overrides.toml": '[student.both]\nfile = "1/answer.py"'})
    assert "has changed" in grader("export", "junit", "out", status=2)
    assert "export junit.xml again" in grader(*GRADE)


def test_another_assignments_folder_is_not_reused():
    grader(*GRADE)
    grader("new", "b")
    assert "another assignment" in grader("grade", "b", "b/submissions", "--out", "out", status=2)
