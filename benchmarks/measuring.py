"""Runs commands for the benchmarks, and says what they cost. Linux only."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

BIN = Path(sys.executable).parent
GRADER = BIN / "grader"
CORES = 2

# Installed code has its bytecode cached, so the code that is measured must too.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


class Cost(NamedTuple):
    """What a command took, with all the processes that it started."""

    wall: float
    processor: float
    megabytes: float  # the peak of the largest process

    def times(self, factor: float) -> "Cost":
        return Cost(self.wall * factor, self.processor * factor, self.megabytes)

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.processor:.2f})"


def use_two_cores() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])


def run(*command: object, cwd: Path | None = None, status: int = 0, **variables: str) -> Cost:
    """Run a command, which must exit with `status`."""
    words = list(map(str, command))
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(words, cwd=cwd, env=ENVIRONMENT | variables, stdin=quiet, stdout=quiet)
    _, wait_status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - began
    child.returncode = os.waitstatus_to_exitcode(wait_status)
    if child.returncode != status:
        raise SystemExit(f"status {child.returncode} from: {' '.join(words)}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def pytest_at_its_best(folder: Path, *options: str, status: int, bin_folder: Path = BIN) -> Cost:
    """With no plugin, no cache and no time limit."""
    command = bin_folder / "pytest", "-q", "-p", "no:cacheprovider", *options
    return run(*command, cwd=folder, status=status, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


def pytest_on_each(students: Sequence[Path], status: int) -> Cost:
    """One pytest process for each student's folder, on every core at once."""
    began = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        costs = list(pool.map(lambda folder: pytest_at_its_best(folder, status=status), students))
    processor = sum(cost.processor for cost in costs)
    return Cost(time.perf_counter() - began, processor, max(cost.megabytes for cost in costs))


def in_turns(turns: int, *contestants: Callable[[], Cost]) -> list[Cost]:
    """The median cost of each. They take turns, because a shared machine's speed drifts."""
    rounds = [[contestant() for contestant in contestants] for _ in range(turns)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
