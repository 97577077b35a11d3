"""Runs test files with plain pytest or doctest in the working folder, for `public_courses.py`.

    python -P plain_runner.py OUTPUT SECONDS_PER_TEST STUDENTS_FILE TEST_FILE...

A Python file with "test" in its path goes to pytest, and any other file to doctest.
A line of JSON is added to OUTPUT as each test finishes.
"""

import ast
import doctest
import importlib
import json
import os
import random
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import pytest


class Recorder:
    """Writes down each test's outcome. It is also a pytest plugin."""

    def __init__(self, output: TextIO) -> None:
        self.output = output
        self.outcome = "passed"
        self.runs: Counter[tuple[str, ...]] = Counter()

    def write(self, file: str, path: list[str], parameters: str, outcome: str) -> None:
        self.runs[file, *path] += 1
        test = {"file": file, "path": path, "parameters": parameters, "outcome": outcome}
        print(json.dumps(test | {"number": self.runs[file, *path]}), file=self.output, flush=True)

    def pytest_runtest_logstart(self) -> None:
        self.outcome = "passed"
        random.seed(0)  # The grader does this too.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.outcome == "passed":
            self.outcome = "skipped" if hasattr(report, "wasxfail") else report.outcome

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        name, bracket, parameters = nodeid.partition("[")
        file, *path = name.split("::")
        self.write(file, path, bracket + parameters, self.outcome)


def docstrings(node: ast.AST, path: list[str]) -> Iterator[tuple[list[str], str]]:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
        yield path, ast.get_docstring(node, clean=False) or ""
    if isinstance(node, ast.Module | ast.ClassDef):
        for child in node.body:
            yield from docstrings(child, [*path, getattr(child, "name", "")])


def run_doctests(file: str, students_file: str, seconds: float, recorder: Recorder) -> None:
    """The examples are the teacher's, and the names that they use are the student's."""
    text = Path(file).read_text("utf-8")
    texts = list(docstrings(ast.parse(text), [])) if file.endswith(".py") else [([], text)]
    # At the time limit this raises KeyboardInterrupt, the one exception that doctest lets through.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for path, docstring in texts:
        if not any(line.lstrip().startswith(">>>") for line in docstring.splitlines()):
            continue
        random.seed(0)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            module = importlib.import_module(students_file.removesuffix(".py").replace("/", "."))
            test = doctest.DocTestParser().get_doctest(docstring, vars(module), file, file, 0)
            failed = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed
        except BaseException:
            failed = 1
        signal.setitimer(signal.ITIMER_REAL, 0)
        recorder.write(file, path, "", "failed" if failed else "passed")


def main() -> None:
    output, seconds, students_file, *test_files = sys.argv[1:]
    del sys.argv[1:]
    sys.path.insert(0, os.getcwd())
    pytest_files = [file for file in test_files if file.endswith(".py") and "test" in file]
    with open(output, "a", encoding="utf-8") as stream:
        recorder = Recorder(stream)
        if pytest_files:
            # Tests that were written for `unittest --buffer` call `sys.stdout.getvalue()`.
            options = ["--capture=sys", "--tb=no", "--rootdir=.", "-p", "no:cacheprovider"]
            options += ["--continue-on-collection-errors"]
            options += ["-p", "pytest_timeout", f"--timeout={seconds}"]
            pytest.main(options + pytest_files, plugins=[recorder])
        for file in test_files:
            if file not in pytest_files:
                run_doctests(file, students_file, float(seconds), recorder)


if __name__ == "__main__":
    main()
