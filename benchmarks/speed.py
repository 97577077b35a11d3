"""Measures each speed target against its yardstick, side by side. Linux only.

python benchmarks/speed.py [class] [trivial] [check] [scale]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import boards

BIN = Path(sys.executable).parent
REFERENCE = Path(__file__).resolve().parents[1] / "reference/dungeon/program01.py"
# Installed code has its bytecode cached, so the code that is measured must too.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
TURNS = 5


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process


def cost(*command: object, cwd: Path | None = None, **variables: str) -> Cost:
    began = time.perf_counter()
    words = list(map(str, command))
    child = subprocess.Popen(words, cwd=cwd, env=ENVIRONMENT | variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"failed: {' '.join(words)}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)


def grade(assignment: str, source: str, out: str, jobs: int = 2) -> Cost:
    options = "--out", out, "--jobs", jobs, "--require-isolation"
    measured = cost(BIN / "grader", "grade", assignment, source, *options)
    # Read in another process: a child's peak memory starts from its parent's.
    everyone_passed = "import json, sys; r = json.load(open(sys.argv[1]))['submissions']"
    everyone_passed += "; sys.exit(any(s['score'] != s['max_score'] for s in r))"
    cost(sys.executable, "-c", everyone_passed, f"{out}/results.json")
    return measured


def recorded_values(assignment: Path) -> list[float]:
    recorded = json.loads((assignment / "expected/recording.json").read_text())["cases"].values()
    return [case["reference"]["value"] for case in recorded]


def own_work(steps: int) -> float:
    """The seconds that a submission spends on a case, timed where it will run."""
    folder = Path(tempfile.mkdtemp(dir="."), "timed")
    boards.write_assignment(folder, steps, boards.TIMED_SOLUTION, boards=100)
    cost(BIN / "grader", "record", folder, "--jobs", 2)
    return mean(recorded_values(folder))


def record_boards() -> int:
    steps = round(400 * boards.OWN_WORK / own_work(400))
    boards.write_assignment(Path("boards"), steps)
    cost(BIN / "grader", "record", "boards")
    return steps


def one_turn() -> tuple[float, float, float]:
    """Seconds for the grader and for the usual tools on 100 submissions, and for one's own work."""
    steps = record_boards()
    boards.write_class(Path("class"), 100)
    ours = grade("boards", "class", "out").seconds
    work, values = own_work(steps), recorded_values(Path("boards"))

    tests = boards.PLAIN_TESTS.format(folder=Path("boards").resolve(), steps=steps, values=values)
    students = sorted(Path("class").iterdir())[::TURNS]
    for student in students:
        (student / "images.py").write_text(boards.PLAIN_IMAGES)
        (student / "test_robot.py").write_text(tests)

    def run_pytest(student: Path) -> Cost:
        command = BIN / "pytest", "-q", "-p", "pytest_timeout"
        return cost(*command, cwd=student, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")

    began = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_pytest, students))
    return ours, TURNS * (time.perf_counter() - began), work


def a_class() -> None:
    """A shared machine's speed drifts, so the two take turns, the slower on a part of the class."""
    turns = []
    for _ in range(TURNS):
        with chdir(tempfile.mkdtemp(dir=".")):
            turns.append(one_turn())
    ours, usual, work = map(mean, zip(*turns, strict=True))
    print(f"100 submissions by 5 images: {ours:.1f} s; pytest and pypng: {usual:.1f} s")
    print(f"  {usual / ours:.1f} times faster (target: 10)")
    print(
        f"  the submissions' own work is {work * 1000:.0f} ms a case, or {250 * work:.1f} s of each"
    )


def trivial_cases() -> None:
    Path("trivial").mkdir()
    config = 'title = "t"\nfile = "t.py"\nfunction = "f"\nreference = "t.py"\n'
    cases = "".join(f'[[case]]\nname = "c{n}"\nargs = [{n}]\n' for n in range(50))
    Path("trivial/assignment.toml").write_text(config + cases)
    Path("trivial/t.py").write_text("def f(n):\n    return n\n")
    cost(BIN / "grader", "record", "trivial")
    for folder, size in ("few", 1), ("many", 41):
        Path(folder).mkdir()
        for number in range(size):
            Path(folder, f"{number}.py").write_text(f"def f(n):\n    return n  # {number}\n")

    def one_more_case(attempt: int) -> float:
        few, many = (grade("trivial", name, f"{name}-{attempt}", 1) for name in ("few", "many"))
        return (many.seconds - few.seconds) / 2000

    ours = median(map(one_more_case, range(3)))
    python = median(cost(sys.executable, "-I", "-S", "-c", "pass").seconds for _ in range(200))
    print(f"A trivial case, one job: {ours * 1000:.1f} ms; python -I -S: {python * 1000:.1f} ms")
    print(f"  {ours / python:.2f} of the cost (target: 0.5)")


def self_check() -> None:
    Path("test_empty.py").write_text("def test_empty():\n    pass\n")
    pairs = [
        (cost(BIN / "grader", "check", "dungeon", REFERENCE), cost(BIN / "pytest", "test_empty.py"))
        for _ in range(11)
    ]
    ours, empty = (median(pair[side].seconds for pair in pairs) for side in (0, 1))
    print(f"grader check dungeon: {ours:.2f} s; pytest on an empty test: {empty:.2f} s")
    print(f"  {ours / empty:.1f} times the cost (target: 3)")


def scale() -> None:
    record_boards()
    boards.write_class(Path("small"), 200)
    boards.write_class(Path("large"), 2000)
    before = [grade("boards", "small", f"before-{n}") for n in range(3)]
    large = grade("boards", "large", "out-large")
    after = [grade("boards", "small", f"after-{n}") for n in range(3)]
    first = Cost(*map(mean, zip(*before, *after, strict=True)))
    again = median(grade("boards", "small", "after-0").seconds for _ in range(5))
    print(f"200 submissions: {first.seconds:.1f} s, {first.megabytes:.0f} MB; again: {again:.2f} s")
    print(f"  {again / first.seconds:.1%} of the first run (target: 5%)")
    print(f"2,000 submissions: {large.seconds:.0f} s, {large.megabytes:.0f} MB")
    print(f"  {large.seconds / first.seconds:.1f} times the time (target: 11)")
    print(f"  {large.megabytes / first.megabytes:.2f} times the memory (target: 2)")


PARTS: dict[str, Callable[[], None]] = {
    "class": a_class,
    "trivial": trivial_cases,
    "check": self_check,
    "scale": scale,
}


def main(names: Sequence[str]) -> None:
    if not set(names) <= PARTS.keys():
        raise SystemExit(__doc__)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            PARTS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
