"""Runs commands for `speed.py`, and says what they cost. Linux only."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import mkdtemp
from typing import NamedTuple

GRADER = Path(sys.executable).with_name("grader")
PYTEST = Path(sys.executable).with_name("pytest")
CORES = 2

# Installed code has its bytecode cached, so the code that is measured must too.
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
# This runs in another process, because a child's peak memory starts from its parent's.
_REQUIRE_VERDICT = """
import json, sys
submissions = json.load(open(sys.argv[1]))["submissions"]
sys.exit({case["verdict"] for each in submissions for case in each["cases"]} != {sys.argv[2]})
"""


class Cost(NamedTuple):
    """What a command took, with all the processes that it started."""

    wall: float
    processor: float
    megabytes: float  # the peak of the largest process


def run(*command: object, cwd: Path | None = None, **variables: str) -> Cost:
    words = list(map(str, command))
    began = time.perf_counter()
    child = subprocess.Popen(
        words, cwd=cwd, env=_ENVIRONMENT | variables, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - began
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"failed: {' '.join(words)}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def grade(folder: Path, grader: Path = GRADER, out: str = "", verdict: str = "passed") -> Cost:
    """Grade `folder`/class on `folder`/assignment. Every case must get `verdict`."""
    out = out or mkdtemp(dir=".")
    options = "--out", out, "--jobs", CORES, "--require-isolation"
    cost = run(grader, "grade", folder / "assignment", folder / "class", *options)
    run(sys.executable, "-c", _REQUIRE_VERDICT, f"{out}/results.json", verdict)
    return cost


def pytest_at_its_best(folder: Path) -> Cost:
    """With no plugin, no cache and no time limit."""
    command = PYTEST, "-q", "-p", "no:cacheprovider"
    return run(*command, cwd=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def pytest_on_each(students: Sequence[Path]) -> Cost:
    """One pytest process for each student's folder, on every core at once."""
    began = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        costs = list(pool.map(pytest_at_its_best, students))
    processor = sum(cost.processor for cost in costs)
    return Cost(time.perf_counter() - began, processor, max(cost.megabytes for cost in costs))


def in_turns(turns: int, *contestants: Callable[[], Cost]) -> list[Cost]:
    """The median cost of each. They take turns, because a shared machine's speed drifts."""
    rounds = [[contestant() for contestant in contestants] for _ in range(turns)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
