"""Compares each test's verdict with plain Python's, on a checkout of a public course.

    python benchmarks/public_courses.py exercism PATH   # pytest and unittest files
    python benchmarks/public_courses.py doctests PATH   # every file with doctests, as in CS61A
    python benchmarks/public_courses.py tmc PATH        # whole scripts, as in Helsinki's MOOC

Plain Python runs the course's code unconfined, so use a checkout that you trust.
"""

import argparse
import ast
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from grader.common.errors import AssignmentError
from grader.engine import loading
from grader.engine.config import GradingConfig
from grader.engine.runner import CaseRunner
from grader.intake.submission import Work
from grader.sandbox import Isolation

EQUALS_EVERYTHING = """
class Anything:
    def __eq__(self, other): return True
    def __ne__(self, other): return False
    def __call__(self, *args, **kwargs): return self
    def __getattr__(self, name):
        if name.startswith("_") or name.startswith("pytest"):
            raise AttributeError(name)
        return self
    def __hash__(self): return 0
"""
# Each of these prints, as its last line, whether each test has passed.
_PYTEST = """
import json, pytest, sys
passed = {}
class Plugin:
    def pytest_runtest_logreport(self, report):
        name = ".".join(report.nodeid.split("::")[1:])
        passed[name] = passed.get(name, True) and report.passed
pytest.main(["-q", "--tb=no", "-p", "no:cacheprovider", *sys.argv[1:]], plugins=[Plugin()])
print("\\n" + json.dumps(passed))
"""
_DOCTEST = """
import doctest, importlib, json, sys
module = importlib.import_module(sys.argv[1].removesuffix(".py"))
passed = {}
for test in doctest.DocTestFinder().find(module):
    if test.examples:
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
        passed[test.name.partition(".")[2]] = not runner.run(test).failed
print("\\n" + json.dumps(passed))
"""
_UNITTEST = """
import json, unittest
passed = {}
class Result(unittest.TestResult):
    def addSuccess(self, test):
        passed[".".join(test.id().split(".")[-2:])] = True
result = Result()
result.buffer = True
unittest.defaultTestLoader.discover(".").run(result)
print("\\n" + json.dumps(passed))
"""


@dataclass
class Exercise:
    """One folder of a course, and the sources to try as its `file`, each under a label."""

    folder: Path
    file: str
    tests: list[str]
    sources: dict[str, str]
    plain_runner: str


def exercism(root: Path) -> Iterator[Exercise]:
    for config in sorted(root.glob("exercises/*/*/.meta/config.json")):
        folder, files = config.parents[1], json.loads(config.read_text("utf-8"))["files"]
        example = (folder / (files.get("example") or files["exemplar"])[0]).read_text("utf-8")
        sources = {"example": example, "equals everything": _equals_everything(example)}
        tests = [name for name in files["test"] if name.endswith("_test.py")]
        yield Exercise(folder, files["solution"][0], tests, sources, _PYTEST)


def doctests(root: Path) -> Iterator[Exercise]:
    for path in sorted(root.rglob("*.py")):
        source = path.read_text("utf-8", "replace")
        is_an_exercise = path.stem == path.parent.name and ">>>" in source
        if is_an_exercise:
            yield Exercise(path.parent, path.name, [path.name], _and_changed(source), _DOCTEST)


def tmc(root: Path) -> Iterator[Exercise]:
    for folder in sorted(path.parent for path in root.glob("*/tmc")):
        files = [path for path in folder.glob("src/*.py") if path.name != "__init__.py"]
        tests = [f"test/{path.name}" for path in sorted(folder.glob("test/test*.py"))]
        if len(files) == 1:
            sources = _and_changed(files[0].read_text("utf-8", "replace"))
            yield Exercise(folder, f"src/{files[0].name}", tests, sources, _UNITTEST)


def _equals_everything(example: str) -> str:
    """A file in which each name that the example defines is an object that equals everything."""
    names = set()
    for statement in ast.parse(example).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign):
            used = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            names |= {node.id for node in used if isinstance(node.ctx, ast.Store)}
    return EQUALS_EVERYTHING + "".join(f"{name} = Anything()\n" for name in sorted(names))


def _and_changed(source: str) -> dict[str, str]:
    """The source, and a copy in which each `==` of an `if` is turned round and each `*` is `+`."""
    changed = re.sub(r"(?m)^( *if .*?)==", r"\1!=", source)
    changed = re.sub(r"(?m)^( *(return|print)\b.*?) \* ", r"\1 + ", changed)
    if changed == source:
        return {"as it is": source}
    return {"as it is": source, "changed": changed}


def plain_verdicts(exercise: Exercise, folder: Path, source: str) -> dict[str, bool] | None:
    """None if plain Python crashes or hangs, and so gives no verdicts."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "copy"))
        (copy / exercise.file).write_text(source, "utf-8")
        command = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", "PYTHONHASHSEED=0"]
        command += ["prlimit", "--cpu=20", f"--as={1 << 30}", f"--fsize={1 << 24}"]
        command += [sys.executable, "-c", exercise.plain_runner, *exercise.tests]
        done = subprocess.run(command, cwd=copy, input=b"", capture_output=True)
    if done.returncode:
        return None
    verdicts: dict[str, bool] = json.loads(done.stdout.splitlines()[-1])
    return verdicts


def _imported_beside(file: Path, source: str) -> dict[str, str]:
    """The modules in the file's folder that its source imports, directly or not."""
    helpers: dict[str, str] = {}
    importers = [source]
    for importer in importers:  # The list grows as further modules are found.
        for path in file.parent.glob("*.py"):
            is_new = path != file and path.name not in helpers
            if is_new and re.search(rf"(?m)^(from|import) {path.stem}\b", importer):
                helpers[path.name] = path.read_text("utf-8", "replace")
                importers.append(helpers[path.name])
    return helpers


def compare(exercise: Exercise, folder: Path, counts: dict[str, Counter[str]]) -> None:
    """Add one exercise to the counts, and print each test on which the two disagree."""
    shutil.copytree(exercise.folder, folder)
    data = [path.relative_to(folder).as_posix() for path in folder.glob("src/*.*")]
    data = [name for name in data if not name.endswith(".py")]
    settings = {"file": exercise.file, "tests": exercise.tests, "shared_files": data}
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    (folder / "assignment.toml").write_text("\n".join([*lines, "limits.seconds = 10"]), "utf-8")
    try:
        assignment = loading.load(folder)
    except AssignmentError as error:
        print(f"{exercise.folder.name}: refused: {error}")
        counts["refused"]["exercises"] += 1
        return
    helpers = _imported_beside(folder / exercise.file, next(iter(exercise.sources.values())))
    with closing(CaseRunner(GradingConfig(assignment, Isolation.detect()))) as runner:
        for label, source in exercise.sources.items():
            plain = plain_verdicts(exercise, folder, source)
            if plain is None:
                counts[label]["exercises that plain Python can't finish"] += 1
                continue
            ours = {}
            for case in assignment.cases:
                name = ".".join(case.details.test.path) + case.details.test.parameters
                judgement = runner.grade(Work(source=source, modules=helpers), case).judgements[""]
                ours[name] = judgement.passed
                counts[label]["tests"] += 1
                counts[label]["passed"] += judgement.passed
                counts[label]["errors"] += judgement.verdict == "error"
                is_alike = judgement.passed == plain.get(name, False)
                counts[label]["alike"] += is_alike
                is_expected = label == "equals everything"
                if judgement.verdict == "error" or not (is_alike or is_expected):
                    said = f"{judgement.verdict}: {judgement.message[:300]!r}"
                    print(f"{exercise.folder.name} ({label}) {name}: {said}")
            counts[label]["exercises"] += 1
            counts[label]["whole in plain Python"] += all(plain.get(name, False) for name in ours)
            counts[label]["whole here"] += all(ours.values())


def main() -> None:
    courses = {"exercism": exercism, "doctests": doctests, "tmc": tmc}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", choices=courses)
    parser.add_argument("path", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only each n-th exercise")
    parser.add_argument("--only", default="", help="a regular expression for folders' names")
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for exercise in list(courses[options.course](options.path))[:: options.every]:
        if re.search(options.only, exercise.folder.name):
            with tempfile.TemporaryDirectory() as scratch:
                compare(exercise, Path(scratch, "assignment"), counts)
    for label, counted in counts.items():
        print(f"{label}: " + ", ".join(f"{what} {number}" for what, number in counted.items()))


if __name__ == "__main__":
    main()
