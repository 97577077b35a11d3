"""Measures grading notebooks beside otter-grader and nbgrader, for docs/measurements.md.

python benchmarks/notebooks.py TOOLS [otter] [nbgrader] [--sample N]

TOOLS is the bin folder of an environment that has the real tools. Both environments need pandas,
matplotlib, seaborn, SciPy and scikit-learn. The classes are made up. Linux only.
"""

import argparse
import csv
import json
import os
import random
import resource
import subprocess
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from measuring import CORES
from nbformat.v4 import new_code_cell, new_notebook

from grader.common.disk import write_files
from grader.sandbox.guest import kernel

STUDENTS = 30
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
DATA = "day,city,rain\n" + "".join(f"{n},{'ABC'[n % 3]},{n * 7 % 11}\n" for n in range(300))

SET_UP = """\
import numpy as np
import pandas as pd
import matplotlib.pyplot as plt
import seaborn as sns
%matplotlib inline
weather = pd.read_csv("weather.csv")"""
# Each student adds up to two of these cells, so the notebooks' imports differ.
OWN_CELLS = (
    "import math",
    "from collections import Counter",
    "from scipy import stats",
    "import matplotlib.patches as patches",
    "from sklearn.linear_model import LinearRegression",
    "weather.head()",
    "weather.snow  # a scratch cell that raises",
)
# For each question: a right answer, a wrong one, and an expression that is true if it is right.
QUESTIONS = {
    "q1": ("days = len(weather)", "days = weather.size", "days == 300"),
    "q2": ("most = weather.rain.max()", "most = weather.day.max()", "most == 10"),
    "q3": (
        'totals = weather.groupby("city").rain.sum()',
        'totals = weather.groupby("city").rain.mean()',
        "totals.sum() == weather.rain.sum()",
    ),
    "q4": (
        "def scaled(a):\n    return (a - a.mean()) / a.std()",
        "def scaled(a):\n    return a - a.mean()",
        "np.allclose(scaled(np.array([0, 4])), [-1, 1])",
    ),
    "q5": (
        "wet = weather[weather.rain > 5]\nplt.plot(wet.day, wet.rain);",
        "wet = weather[weather.rain >= 5]\nplt.plot(wet.day, wet.rain);",
        "wet.rain.min() == 6",
    ),
    "q6": (
        'counts = weather.city.value_counts()\nsns.histplot(weather, x="rain");',
        'counts = weather.rain.value_counts()\nsns.histplot(weather, x="rain");',
        "len(counts) == 3",
    ),
}


def notebook(tool: str, wrong: list[str], own_cells: list[str]) -> bytes:
    cells = [new_code_cell(SET_UP), *map(new_code_cell, own_cells)]
    if tool == "otter":
        cells.insert(0, new_code_cell("import otter\ngrader = otter.Notebook()"))
    for name, (right, mistaken, condition) in QUESTIONS.items():
        answer = new_code_cell(mistaken if name in wrong else right)
        test = new_code_cell(f'grader.check("{name}")')
        if tool == "nbgrader":
            test.source = f"assert {condition}"
            flags = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
            answer.metadata.nbgrader = flags | {"grade_id": f"{name}-answer", "solution": True}
            test.metadata.nbgrader = flags | {"grade_id": name, "grade": True, "points": 1}
        cells += answer, test
    return str(nbformat.writes(new_notebook(cells=cells, metadata=KERNEL))).encode()


def otter_test(name: str, condition: str) -> bytes:
    case = {"code": f">>> bool({condition})\nTrue", "hidden": False}
    test = {"name": name, "points": 1, "suites": [{"type": "doctest", "cases": [case]}]}
    return f"OK_FORMAT = True\ntest = {test!r}\n".encode()


def write_class(tool: str) -> dict[str, int]:
    """Write the teacher's files, and the class for each grader. Returns the right scores."""
    files = {"source/hw/weather.csv": DATA.encode(), "source/hw/hw.ipynb": notebook(tool, [], [])}
    if tool == "otter":
        for name, (_, _, condition) in QUESTIONS.items():
            files[f"source/hw/tests/{name}.py"] = otter_test(name, condition)
    tests = "tests" if tool == "otter" else "hw.ipynb"
    files["source/hw/assignment.toml"] = f'file = "hw.ipynb"\ntests = ["{tests}"]\n'.encode()
    scores, chance = {}, random.Random(0)
    for number in range(STUDENTS):
        student = f"made-up-{number}"
        wrong = chance.sample(list(QUESTIONS), chance.randrange(3))
        # Equal files would be graded only once.
        own_cells = [f"number = {number}", *chance.sample(OWN_CELLS, chance.randrange(3))]
        content = notebook(tool, wrong, own_cells)
        files[f"class/{student}/hw.ipynb"] = files[f"submitted/{student}/hw/hw.ipynb"] = content
        scores[student] = len(QUESTIONS) - len(wrong)
    write_files(Path(), files)
    return scores


def processor_time(*command: object, cwd: str = ".") -> float:
    """Run a command. Returns the seconds of its whole process tree, with any orphans."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    environment["PATH"] = f"{Path(str(command[0])).parent}{os.pathsep}{environment['PATH']}"
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True)
    if done.returncode:
        raise SystemExit((done.stdout + done.stderr).decode()[-2000:])
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ours(scores: dict[str, int]) -> float:
    command = "grade", "source/hw", "class", "--out", "results", "--jobs", CORES
    seconds = processor_time(sys.executable, "-m", "grader", *command)
    results = json.loads(Path("results/results.json").read_bytes())["submissions"]
    if (given := {each["id"]: each["score"] for each in results}) != scores:
        raise SystemExit(f"the grader gave {given}, not {scores}")
    return seconds


def otter(tools: Path, scores: dict[str, int], sample: int) -> float:
    """`otter run` grades one notebook, without Docker."""
    processor_time(
        tools / "otter", "generate", "-o", "../tests.zip", "weather.csv", cwd="source/hw"
    )
    seconds = 0.0
    for student in list(scores)[:sample]:
        command = "run", "-a", Path("source/tests.zip").resolve(), "hw.ipynb"
        seconds += processor_time(tools / "otter", *command, cwd=f"submitted/{student}/hw")
        tests = json.loads(Path(f"submitted/{student}/hw/results.json").read_bytes())["tests"]
        if sum(test.get("score", 0) for test in tests) != scores[student]:
            raise SystemExit(f"otter gave {student} another score")
    return seconds * STUDENTS / sample


def nbgrader(tools: Path, scores: dict[str, int], sample: int) -> float:
    """One `nbgrader autograde` grades a class, so its start-up is counted only once."""
    course = "--CourseDirectory.course_id=made-up"
    processor_time(tools / "nbgrader", "generate_assignment", "hw", course)
    for student in list(scores)[sample:]:
        Path(f"submitted/{student}/hw").rename(f"submitted/{student}/left-out")
    seconds = processor_time(tools / "nbgrader", "autograde", "hw", course)
    start_up = processor_time(tools / "nbgrader", "autograde", "hw", course)  # It skips them all.
    processor_time(tools / "nbgrader", "export", course)
    for row in csv.DictReader(Path("grades.csv").read_text().splitlines()):
        if float(row["score"]) != scores[row["student_id"]]:
            raise SystemExit(f"nbgrader gave {row['student_id']} another score")
    return start_up + (seconds - start_up) * STUDENTS / sample


def main() -> None:
    real_tools = {"otter": otter, "nbgrader": nbgrader}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=lambda path: Path(path).absolute())
    parser.add_argument("names", nargs="*", default=list(real_tools))
    parser.add_argument(
        "--sample", type=int, default=STUDENTS, help="time the real tool on N students, and scale"
    )
    options = parser.parse_args()
    kernel.adopt_orphans()
    print(f"Processor time for {STUDENTS} students; the real tools grade {options.sample} of them.")
    for name in options.names:
        with TemporaryDirectory() as scratch, chdir(scratch):
            scores = write_class(name)
            own = ours(scores)
            real = real_tools[name](options.tools, scores, options.sample)
        print(f"{name} {real:.1f} s, the grader {own:.1f} s: {real / own:.1f} times as fast")


if __name__ == "__main__":
    main()
