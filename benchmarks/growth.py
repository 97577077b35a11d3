"""Measures how processor time and memory grow when one dimension of a job grows tenfold.

`python benchmarks/growth.py [ROW...]` prints the table in docs/measurements.md. It exits with
status 1 if either grows more than tenfold. It needs Linux.
"""

import sys
from collections.abc import Callable
from functools import partial
from math import isqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import interfaces
import marking
from interfaces import Bench
from measuring import GRADER, Cost, run, use_two_cores
from workloads import growing, images, recorded, teachers_tests
from workloads.model import Workload

FACTOR = 10
Measure = Callable[[int, Path], Cost]  # from a size and an empty folder


class Row(NamedTuple):
    title: str
    usual_size: int
    measure: Measure


def job(
    build: Callable[[int], Workload],
    interface: Callable[[Bench], Cost] = interfaces.grade,
    students: int = 1,
) -> Measure:
    def measure(size: int, folder: Path) -> Cost:
        bench = Bench(build(size)._replace(students=students), folder)
        bench.write()
        return interface(bench)

    return measure


def whole_class(workload: Workload) -> Measure:
    return lambda size, folder: job(lambda _size: workload, students=size)(size, folder)


def regrade_with_marks(students: int, folder: Path) -> Cost:
    marking.write_class(folder, students, unmarked=0)
    return run(GRADER, "grade", "assignment", "class", "--out", "results", cwd=folder)


def mark_everyone(students: int, folder: Path) -> Cost:
    marking.write_class(folder, students, unmarked=students)
    return marking.mark(folder, students)[1]


def wrong_board(pixels: int) -> Workload:
    return images.boards(1, isqrt(pixels), 1, is_right=False)


wrong_calls = partial(recorded.calls, is_right=False)
failing_tests = partial(teachers_tests.functions, is_right=False)
ROWS = {
    "students": Row("Students, all right", 60, whole_class(recorded.calls(20))),
    "wrong-students": Row("Students, each wrong in their own way", 20, whole_class(wrong_calls(5))),
    "marks": Row("Students in a regrade with three markers' files", 60, regrade_with_marks),
    "review": Row("Students who are marked in `grader review`", 30, mark_everyone),
    "cases": Row("Recorded cases", 200, job(recorded.calls)),
    "wrong-cases": Row("Recorded cases, all wrong", 100, job(wrong_calls, interfaces.check)),
    "plugin": Row("Recorded cases under pytest", 100, job(recorded.calls, interfaces.plugin)),
    "tests": Row("Tests, half of them hidden", 100, job(growing.hidden_tests)),
    "failing-tests": Row("Tests, all failing", 200, job(failing_tests)),
    "parameters": Row("Sets of parameters", 200, job(teachers_tests.parametrized)),
    "unittest": Row("Methods of a TestCase", 100, job(teachers_tests.methods)),
    "doctests": Row("Doctests, all failing", 100, job(growing.doctests)),
    "assertions": Row("Items in failed assertions", 2000, job(growing.long_assertions)),
    "outputs": Row("Items in wrong values, text and files", 2000, job(growing.long_outputs)),
    "source": Row("Lines of a wrong source", 500, job(growing.long_source)),
    "cells": Row("Cells of a notebook", 50, job(partial(recorded.notebook, count=20))),
    "questions": Row("Failed otter questions", 30, job(growing.otter_questions)),
    "exercises": Row("Exercises of a homework", 4, job(partial(recorded.homework, count=20))),
    # This is last, since a command's peak memory starts from that of this process, which draws it.
    "pixels": Row("Pixels of a wrong image", 3_600_000, job(wrong_board)),
}


def cost_at(row: Row, size: int) -> Cost:
    with TemporaryDirectory() as folder:
        return row.measure(size, Path(folder))


def main(names: list[str]) -> bool:
    if unknown := set(names) - ROWS.keys():
        sys.exit(f"there is no row {min(unknown)}. The rows are: {', '.join(ROWS)}")
    use_two_cores()
    print("| What grows | Size | Processor time | Ratio | Peak memory | Ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    ratios = []
    for row in (ROWS[name] for name in names or ROWS):
        sizes = row.usual_size, FACTOR * row.usual_size
        usual, large = (cost_at(row, size) for size in sizes)
        time, memory = large.processor / usual.processor, large.megabytes / usual.megabytes
        ratios += [time, memory]
        print(
            f"| {row.title} | {sizes[0]:,} to {sizes[1]:,} "
            f"| {usual.processor:.2f} to {large.processor:.2f} s | {time:.1f} "
            f"| {usual.megabytes:.0f} to {large.megabytes:.0f} MB | {memory:.1f} |",
            flush=True,
        )
    return max(ratios) <= FACTOR


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
