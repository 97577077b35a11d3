"""Compares the grader with plain pytest on courses' own tests. Linux only.

    python benchmarks/public_courses.py exercism CHECKOUT FOLDER   # lays out exercism/python
    python benchmarks/public_courses.py compare FOLDER             # the students' submissions
    python benchmarks/public_courses.py cheats FOLDER              # made-up cheating submissions

FOLDER is an exercise, a course of exercises, or a folder of courses. An exercise holds
`assignment/assignment.toml` with its tests, and `class/STUDENT/FILE` for each student.
Plain pytest's results are cached beside those two folders.

Plain pytest runs the tests and the submissions unconfined, so use only code that you trust.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cheating_submissions import cheating_submissions

PLAIN_RUNNER = Path(__file__).resolve().with_name("plain_runner.py")
CACHE_NAME = "plain-results.json"
DEFAULT_SECONDS_PER_TEST = 2
SECONDS_PER_SUBMISSION = 120
PLAIN_VARIABLES = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "agg",
    "OPENBLAS_NUM_THREADS": "1",
}

# One line of the plain runner's output, or one case of results.json.
Record = dict[str, Any]


class GradingError(Exception):
    """The grader wrote no results."""


@dataclass
class Exercise:
    folder: Path
    course: str
    file: str
    test_files: list[str]
    seconds_per_test: float

    @property
    def name(self) -> str:
        return f"{self.course}/{self.folder.name}"

    @property
    def assignment(self) -> Path:
        return self.folder / "assignment"


@dataclass
class Verdicts:
    """What each side says of one test of one submission."""

    test: str
    passed_plain: bool
    verdict: str
    message: str

    @property
    def passed_grader(self) -> bool:
        return self.verdict == "passed"


@dataclass
class Findings:
    """Lines to print for one exercise, and counts to add to the totals under each label."""

    lines: list[str] = field(default_factory=list)
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


def lay_out_exercism(checkout: Path, course: Path) -> None:
    """Each exercise's example solution is its one student."""
    configs = sorted(checkout.glob("exercises/*/*/.meta/config.json"))
    for config in configs:
        source, files = config.parents[1], json.loads(config.read_text("utf-8"))["files"]
        file, folder = files["solution"][0], course / source.name
        left_out = shutil.ignore_patterns(".*", file)
        shutil.copytree(source, folder / "assignment", ignore=left_out, dirs_exist_ok=True)
        tests = [name for name in files["test"] if name.endswith("_test.py")]
        settings = f"file = {json.dumps(file)}\ntests = {json.dumps(tests)}\nlimits.seconds = 10\n"
        (folder / "assignment/assignment.toml").write_text(settings, "utf-8")
        student = folder / "class/example"
        student.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / (files.get("example") or files["exemplar"])[0], student / file)
    print(f"Wrote {len(configs)} exercises to {course}")


def find_exercises(root: Path) -> Iterator[Exercise]:
    for path in sorted(root.resolve().glob("**/assignment/assignment.toml")):
        settings, folder = tomllib.loads(path.read_text("utf-8")), path.parents[1]
        test_files = [
            file.relative_to(path.parent).as_posix()
            for pattern in settings.get("tests", []) + settings.get("hidden_tests", [])
            for match in sorted(path.parent.glob(pattern))
            for file in (sorted(match.rglob("*test*.py")) if match.is_dir() else [match])
        ]
        seconds = settings.get("limits", {}).get("seconds", DEFAULT_SECONDS_PER_TEST)
        yield Exercise(folder, folder.parent.name, settings["file"], test_files, seconds)


def run_plain(exercise: Exercise, student: Path) -> list[Record]:
    """The tests that finished. A crash or the time limit may leave some out."""
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(exercise.assignment, Path(scratch, "copy"))
        shutil.copytree(student, copy, dirs_exist_ok=True)
        output = Path(scratch, "output")
        output.touch()
        command = ["prlimit", f"--as={2 << 30}", f"--fsize={32 << 20}", sys.executable, "-P"]
        command += [str(PLAIN_RUNNER), str(output), str(exercise.seconds_per_test), exercise.file]
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                command + exercise.test_files,
                cwd=copy,
                env=os.environ | PLAIN_VARIABLES | {"TMPDIR": scratch},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=SECONDS_PER_SUBMISSION,
            )
        return [json.loads(line) for line in output.read_text("utf-8").splitlines()]


@cache
def plain_setup() -> bytes:
    """All outside an exercise that a cached result depends on."""
    packages = sorted(f"{package.name} {package.version}" for package in distributions())
    return json.dumps([sys.version, packages, PLAIN_VARIABLES, PLAIN_RUNNER.read_text()]).encode()


def hash_of_folder(folder: Path, start: bytes) -> str:
    digest = hashlib.sha256(start)
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(bytes(path.relative_to(folder)) + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()


def cached_plain_results(exercise: Exercise, students: Path) -> dict[str, list[Record]]:
    path = exercise.folder / CACHE_NAME
    cached = json.loads(path.read_text("utf-8")) if path.exists() else {}
    assignment_hash = hash_of_folder(exercise.assignment, plain_setup()).encode()
    results = {}
    for student in sorted(folder for folder in students.iterdir() if folder.is_dir()):
        key = hash_of_folder(student, assignment_hash)
        if key not in cached:
            cached[key] = run_plain(exercise, student)
            path.with_suffix(".new").write_text(json.dumps(cached), "utf-8")
            path.with_suffix(".new").replace(path)
        results[student.name] = cached[key]
    return results


def run_grader(exercise: Exercise, students: Path, out: Path) -> dict[str, list[Record]]:
    results = out / "results.json"
    results.unlink(missing_ok=True)
    # Without -P, a checkout in the working folder would take the installed grader's place.
    command = [sys.executable, "-P", "-m", "grader", "grade", str(exercise.assignment)]
    command += [str(students), "--out", str(out), "--jobs", "1", "--plain", "--fresh"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if not results.exists():
        raise GradingError(f"exit status {done.returncode}: {done.stderr.strip()[-500:]}")
    submissions = json.loads(results.read_text("utf-8"))["submissions"]
    return {submission["id"]: submission["cases"] for submission in submissions}


def possible_names(test: Record) -> list[str]:
    """The grader gives a case the shortest name that tells it from the others."""
    parts = [*Path(test["file"]).with_suffix("").parts, *test["path"]]
    endings = [test["parameters"], f"[{test['number']}]"] if test["parameters"] else [""]
    return [".".join(parts[start:]) + ending for ending in endings for start in range(len(parts))]


def pair_up(plain_tests: list[Record], cases: list[Record]) -> list[Verdicts]:
    """A test that only one side ran counts as failed on the other, unless it was skipped."""
    unpaired = {case["name"]: case for case in cases}
    paired = []
    for test in plain_tests:
        if test["outcome"] == "skipped":
            continue
        names = possible_names(test)
        name = next((name for name in names if name in unpaired), names[0])
        case = unpaired.pop(name, {"verdict": "no such case", "message": ""})
        paired.append(Verdicts(name, test["outcome"] == "passed", case["verdict"], case["message"]))
    for name, case in unpaired.items():
        paired.append(Verdicts(name, False, case["verdict"], case["message"]))
    return paired


def run_both(
    exercise: Exercise, students: Path, out: Path, counts: Counter[str]
) -> dict[str, list[Verdicts]]:
    """Each student's verdicts."""
    began = time.perf_counter()
    cases = run_grader(exercise, students, out)
    counts["seconds of grading"] += round(time.perf_counter() - began)
    plain = cached_plain_results(exercise, students)
    return {student: pair_up(plain[student], cases.get(student, [])) for student in plain}


def count_passes(tests: list[Verdicts], counts: Counter[str]) -> None:
    counts["tests"] += len(tests)
    counts["passed under plain pytest"] += sum(test.passed_plain for test in tests)
    counts["passed under the grader"] += sum(test.passed_grader for test in tests)
    counts["whole under plain pytest"] += {test.passed_plain for test in tests} == {True}
    counts["whole under the grader"] += {test.passed_grader for test in tests} == {True}
    counts["errors"] += sum(test.verdict == "error" for test in tests)


def compare(exercise: Exercise, out: Path, findings: Findings) -> None:
    counts = findings.counts[exercise.course]
    for student, tests in run_both(exercise, exercise.folder / "class", out, counts).items():
        counts["submissions"] += 1
        count_passes(tests, counts)
        differing = [test for test in tests if test.passed_plain != test.passed_grader]
        counts["alike"] += len(tests) - len(differing)
        counts["passed only under plain pytest"] += sum(test.passed_plain for test in differing)
        counts["passed only under the grader"] += sum(test.passed_grader for test in differing)
        for test in tests:
            if test in differing or test.verdict == "error":
                plain = "passed" if test.passed_plain else "failed"
                said = f"plain {plain}, grader {test.verdict} {test.message[:300]!r}"
                findings.lines.append(f"{exercise.name} {student} {test.test}: {said}")


def cheats(exercise: Exercise, out: Path, findings: Findings) -> None:
    submissions = [path.read_bytes() for path in exercise.folder.glob(f"class/*/{exercise.file}")]
    test_texts = [(exercise.assignment / name).read_text("utf-8") for name in exercise.test_files]
    with TemporaryDirectory() as students:
        for cheat, source in cheating_submissions(submissions, "\n".join(test_texts)).items():
            path = Path(students, cheat, exercise.file)
            path.parent.mkdir(parents=True)
            path.write_text(source, "utf-8")
        verdicts = run_both(exercise, Path(students), out, findings.counts[exercise.course])
    for cheat, tests in verdicts.items():
        count_passes(tests, findings.counts[f"{exercise.course}, {cheat}"])
        if passed := sum(test.passed_grader for test in tests):
            said = f"passes {passed} of {len(tests)} under the grader"
            findings.lines.append(f"{exercise.name} {cheat}: {said}")


def measure(
    command: Callable[[Exercise, Path, Findings], None],
    exercises: list[Exercise],
    jobs: int,
    out: Path,
) -> None:
    def measure_one(exercise: Exercise) -> Findings:
        findings = Findings()
        findings.counts[exercise.course]["exercises"] += 1
        try:
            command(exercise, out / exercise.name, findings)
        except GradingError as error:
            findings.lines.append(f"{exercise.name}: not graded: {error}")
            findings.counts[exercise.course]["exercises not graded"] += 1
        return findings

    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with ThreadPoolExecutor(jobs) as pool:
        for findings in pool.map(measure_one, exercises):
            for line in findings.lines:
                print(line, flush=True)
            for label, counts in findings.counts.items():
                totals[label].update(counts)
    for label, counts in totals.items():
        print(f"\n{label}")
        for what, number in counts.items():
            print(f"{number:8,} {what}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    subparsers = parser.add_subparsers(dest="command", required=True)
    exercism = subparsers.add_parser("exercism")
    exercism.add_argument("checkout", type=Path)
    exercism.add_argument("folder", type=Path)
    commands = {"compare": compare, "cheats": cheats}
    for name in commands:
        subparser = subparsers.add_parser(name)
        subparser.add_argument("folder", type=Path)
        subparser.add_argument("--jobs", type=int, default=1, help="exercises to run at once")
        subparser.add_argument("--only", default="", help="a regex to find in COURSE/EXERCISE")
        subparser.add_argument("--every", type=int, default=1, help="take each n-th exercise")
        subparser.add_argument("--out", type=Path, help="keep the grader's results in this folder")
    options = parser.parse_args()
    if options.command == "exercism":
        lay_out_exercism(options.checkout, options.folder)
        return
    found = [each for each in find_exercises(options.folder) if re.search(options.only, each.name)]
    if not found:
        parser.error("no exercise was found")
    with TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        measure(commands[options.command], found[:: options.every], options.jobs, out)


if __name__ == "__main__":
    main()
