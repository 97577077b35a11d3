"""Measures the grader beside its yardsticks, and prints the figures in docs/measurements.md.

    python benchmarks/speed.py [PART ...] [--against CHECKOUT]

It needs Linux and two cores. With --against, it compares with another version of the grader,
whose checkout must have its own .venv.
"""

import os
import shutil
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import boards
import plots
import small_cases
from measuring import CORES, GRADER, Cost, grade, in_turns, pytest_at_its_best, pytest_on_each, run

STUDENTS = 60
TURNS = 3
FEW_CELLS, ALL_CELLS = 30, 225


def show(work: str, ours: Cost, yardstick: str, theirs: Cost) -> None:
    """Print one row of the table."""
    speed = f"{theirs.wall / ours.wall:.2f} ({theirs.processor / ours.processor:.2f})"
    print(f"| {work} | {seconds(ours)} | {yardstick}: {seconds(theirs)} | {speed} |", flush=True)


def seconds(cost: Cost) -> str:
    return f"{cost.wall:.2f} s ({cost.processor:.2f})"


def recorded(write: Callable[[Path], None], grader: Path = GRADER) -> Path:
    """A new folder with the `assignment` and the `class` that `write` makes."""
    folder = Path(mkdtemp(dir="."))
    write(folder)
    run(grader, "record", folder / "assignment")
    return folder


def beside_pytest(
    work: str, folder: Path, yardstick: str, add_pytest_files: Callable[[Path, Path], None]
) -> None:
    """At each turn the grader takes the whole class, and pytest takes a sixth of it."""
    students = sorted((folder / "class").iterdir())
    sample = students[::6]

    def pytest_on_the_class() -> Cost:
        copies = [Path(shutil.copytree(each, f"{mkdtemp(dir='.')}/copy")) for each in sample]
        for copy in copies:
            add_pytest_files(folder / "assignment", copy)
        cost = pytest_on_each(copies)
        scale = len(students) / len(sample)
        return Cost(cost.wall * scale, cost.processor * scale, cost.megabytes)

    ours, theirs = in_turns(TURNS, partial(grade, folder), pytest_on_the_class)
    show(work, ours, yardstick, theirs)


def small() -> None:
    folder = recorded(partial(small_cases.write, students=STUDENTS))
    work = f"{STUDENTS} submissions by {small_cases.CASES} small cases"
    beside_pytest(work, folder, "pytest", small_cases.add_pytest_files)


def images() -> None:
    for cells in FEW_CELLS, ALL_CELLS:
        folder = recorded(partial(boards.write, students=STUDENTS, steps=cells))
        work = f"{STUDENTS} submissions by 5 boards, filling {cells} cells"
        beside_pytest(work, folder, "pytest with Pillow", boards.add_pytest_files)


def library() -> None:
    if not find_spec("matplotlib"):
        print("| The part `library` was left out, as matplotlib is not installed | | | |")
        return
    folder = recorded(partial(plots.write, students=12))
    work = f"12 submissions by {plots.CASES} plots with matplotlib"
    beside_pytest(work, folder, "pytest", plots.add_pytest_files)


def check() -> None:
    run(GRADER, "new", "words")
    Path("empty").mkdir()
    Path("empty/test_empty.py").write_text("def test_empty():\n    pass\n")
    ours, at_its_best = in_turns(
        15,
        partial(run, GRADER, "check", "words", "words/solution.py"),
        partial(pytest_at_its_best, Path("empty")),
    )
    show("`grader check` on what `grader new` writes", ours, "pytest, one empty test", at_its_best)


def kinds() -> None:
    names = list(small_cases.CASE_OF_KIND)
    folders = [recorded(partial(small_cases.write, students=30, kind=name)) for name in names]
    calls, *others = in_turns(TURNS, *(partial(grade, folder) for folder in folders))
    for name, cost in zip(names[1:], others, strict=True):
        show(f"30 submissions by {small_cases.CASES} {name} cases", cost, "as calls", calls)


def scale() -> None:
    """A class that is graded again, and one that is five times as large."""
    usual = recorded(partial(small_cases.write, students=STUDENTS))
    first = grade(usual, out="out")
    (again,) = in_turns(TURNS, partial(grade, usual, out="out"))
    show(f"{STUDENTS} submissions again, unchanged", again, "the first run", first)
    large = grade(recorded(partial(small_cases.write, students=5 * STUDENTS)))
    work = f"{5 * STUDENTS} submissions, in {large.megabytes:.0f} MB"
    show(work, large, f"{STUDENTS}, in {first.megabytes:.0f} MB", first)


def large_image(grader: Path = GRADER, *, right: bool) -> Cost:
    colour = boards.RIGHT_COLOUR if right else boards.WRONG_COLOUR
    write = partial(boards.write, students=1, steps=1, boards=1, side=6000, colour=colour)
    return grade(recorded(write, grader), grader, verdict="passed" if right else "wrong")


def memory() -> None:
    right, wrong = large_image(right=True), large_image(right=False)
    work = f"One wrong image of 6000 by 6000, in {wrong.megabytes:.0f} MB"
    show(work, wrong, f"a right one, in {right.megabytes:.0f} MB", right)


def against(checkout: Path) -> None:
    """The assignments are all the other version's, since it may not read a newer one."""
    other = checkout / ".venv/bin/grader"
    classes = {
        "small cases": (partial(small_cases.write, students=30), "passed"),
        "small cases, all wrong": (partial(small_cases.write, students=30, right=False), "wrong"),
        "boards": (partial(boards.write, students=30, steps=FEW_CELLS), "passed"),
    }
    for work, (write, verdict) in classes.items():
        folder = recorded(write, other)
        runs = [partial(grade, folder, grader, verdict=verdict) for grader in (GRADER, other)]
        ours, theirs = in_turns(TURNS, *runs)
        show(f"30 submissions, {work}", ours, "the other version", theirs)

    run(other, "new", "words")
    solutions = {Path("words"): Path("words/solution.py")}
    for assignment in sorted(p.parent for p in checkout.glob("testcases/*/assignment.toml")):
        solutions[assignment] = next(checkout.glob(f"reference/{assignment.name}/*.py"))
    for assignment, file in solutions.items():
        checks = [partial(run, grader, "check", assignment, file) for grader in (GRADER, other)]
        ours, theirs = in_turns(7, *checks)
        show(f"`grader check {assignment.name}`", ours, "the other version", theirs)

    ours, theirs = large_image(right=False), large_image(other, right=False)
    work = f"One wrong image of 6000 by 6000, in {ours.megabytes:.0f} MB"
    show(work, ours, f"the other version, in {theirs.megabytes:.0f} MB", theirs)


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part for part in (small, images, library, check, kinds, scale, memory)
}


def main() -> None:
    parser = ArgumentParser(description="Measures the grader beside its yardsticks.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="another version")
    options = parser.parse_args()
    if not set(options.parts) <= PARTS.keys():
        parser.error(f"the parts are {', '.join(PARTS)}")
    chosen = [PARTS[name] for name in options.parts]
    if options.against:
        chosen.append(partial(against, options.against.absolute()))

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    print("| Work | Grader: wall (processor) | Yardstick | Times as fast |")
    print("| --- | --- | --- | --- |")
    for part in chosen or PARTS.values():
        with TemporaryDirectory() as scratch, chdir(scratch):
            part()


if __name__ == "__main__":
    main()
