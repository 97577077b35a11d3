"""What the tests share. Every misbehaving submission in them stops by itself, guard or no guard."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
import zipfile
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import cache
from io import BytesIO, StringIO
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import command_server
import pytest
from PIL import Image

from grader import cli
from grader.assignment import recording, scripts
from grader.authoring import record
from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.run.config import GradingConfig
from grader.run.one_submission import grade_one
from grader.run.pool import LocalWorkers
from grader.run.runner import CaseRunner
from grader.sandbox import Isolation

ROOT = Path(__file__).parents[1]
GRADER = [sys.executable, "-m", "grader"]
PYTEST = [sys.executable, "-m", "pytest"]
BUNDLED = "dungeon", "skumleskogen"
ONE_CASE = '[[case]]\nname = "only"\nargs = [1]\n'
IDENTITY = "def f(x):\n    return x\n"
# As much of an exercise as reading a class needs.
INTAKE_EXERCISE = SimpleNamespace(
    file="answer.py",
    path="",
    prefix="",
    required_names=("f",),
    provides={},
    starter=None,
    further_files=(),
)

needs_kernel = pytest.mark.skipif(
    Isolation.detect().level != "full", reason="needs Landlock and seccomp"
)
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run(*command, status=0, cwd=None, fresh=False, **variables):
    """Run a command in a process of its own, and return what it said.

    The grader and pytest are forked from a warm interpreter. A test of how they start, or of what
    they import, asks for a `fresh` one. So does any variable, which may be read at start-up.
    """
    words = list(map(str, command))
    if words[:3] in (GRADER, PYTEST) and sys.platform == "linux" and not (fresh or variables):
        found, said = command_server.run(words[2], words[3:], cwd)
    else:
        done = subprocess.run(
            words,
            capture_output=True,
            cwd=cwd,
            env=os.environ | variables,
            encoding="utf-8",
            errors="replace",
        )
        found, said = done.returncode, done.stdout + done.stderr
    assert found == status, said
    return said


def grader(*args, status=0, **options):
    said = run(*GRADER, *args, status=status, **options)
    assert "Traceback" not in said or "--debug" in args, said
    return said


def grader_here(command):
    """Run a command in this process, which is quicker. Returns its exit status and what it said."""
    with redirect_stdout(StringIO()) as said, redirect_stderr(said):
        status = cli.run(shlex.split(command) if isinstance(command, str) else command)
    return status, said.getvalue()


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return Path(folder)


def zipped(files):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def png(image, **options):
    buffer = BytesIO()
    image.save(buffer, "PNG", **options)
    return buffer.getvalue()


def make_assignment(folder, settings="", reference=IDENTITY, cases=ONE_CASE, files=None):
    """Write and record an assignment whose function is `f`, in `answer.py`."""
    head = 'title = "Test"\nfile = "answer.py"\nfunction = "f"\nreference = "solution.py"\n'
    config = f"{head}{dedent(settings)}\n{dedent(cases)}"
    write(folder, {"assignment.toml": config, "solution.py": reference, **(files or {})})
    return recorded(folder)


def recorded(folder):
    """Record an assignment in the test's own process, as `grader record` would."""
    loaded = loading.load_unrecorded(folder)
    config = record.without_rules(GradingConfig(loaded, Isolation.detect(), time_scale=5))
    with LocalWorkers(config, 1) as workers, closing(CaseRunner(config)) as runner:
        for exercise in loaded.exercises:
            reference = record.observe_reference(exercise, workers)
            recording.write(record.record(exercise, reference, runner, workers))
    return Path(folder)


@cache
def bundled(name):
    """A bundled assignment. It is loaded once, since its recording is large."""
    return loading.load(name)


def numbered_cases(count, hidden=()):
    return "".join(
        f'[[case]]\nname = "case-{n}"\nargs = [{n}]\nhidden = {str(n in hidden).lower()}\n'
        for n in range(count)
    )


def results(folder):
    return {s["id"]: s for s in json.loads(Path(folder, "results.json").read_text())["submissions"]}


def grades(folder):
    """All that decides or explains a grade in a results folder, by student."""
    found = {}
    for student, result in results(folder).items():
        keys = "score", "max_score", "file", "reading", "mistake", "hint"
        found[student] = {key: result[key] for key in keys}
        override = result["override"] or {}
        found[student]["override"] = [override.get(key) for key in ("score", "reason", "earned")]
        keys = "name", "verdict", "score", "max_score", "hidden", "group"
        found[student]["cases"] = [[case[key] for key in keys] for case in result["cases"]]
    return found


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def teachers_module(assignment, name):
    return scripts.Scripts(scripts.gather(ROOT / "testcases" / assignment / f"{name}.py")).module(
        name
    )


def wait_until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return found


class Bench:
    """Grades sources in the test's own process, through the engine that the commands use."""

    def __init__(self, folder, portable):
        self.folder = folder
        self.isolation = Isolation.detect(portable=portable)
        self.assignment = None

    def given(self, *args, **kwargs):
        return self.using(make_assignment(self.folder / "assignment", *args, **kwargs))

    def given_cases(self, cases, reference, settings="", files=None):
        """An assignment that names no function, for code cases and programs."""
        head = 'file = "answer.py"\nreference = "solution.py"\n'
        config = f"{head}{dedent(settings)}\n{dedent(cases)}"
        contents = {"assignment.toml": config, "solution.py": reference, **(files or {})}
        return self.using(recorded(write(self.folder / "assignment", contents)))

    def given_code(self, code, reference, more="", **options):
        """An assignment with one code case. `more` is further keys of that case."""
        case = f'[[case]]\nname = "only"\ncode = {json.dumps(dedent(code))}\n{dedent(more)}'
        return self.given_cases(case, reference, **options)

    def given_tests(self, tests, settings="", files=None):
        """An assignment whose cases are the tests in test_it.py."""
        config = f'file = "answer.py"\ntests = ["test_it.py"]\n{dedent(settings)}'
        contents = {"assignment.toml": config, "test_it.py": tests, **(files or {})}
        return self.using(write(self.folder / "assignment", contents))

    def verdicts(self, source):
        return {case.name: case.verdict.value for case in self.grade(source).cases}

    def using(self, assignment):
        self.assignment = bundled(assignment) if assignment in BUNDLED else loading.load(assignment)
        return self

    def given_an_image(self, image=None):
        image = image or Image.new("RGB", (6, 4), (10, 20, 30))
        return self.given(
            '[provides]\nimages = "images"',
            "import images\ndef f(a, b):\n    images.save(images.load(a), b)\n",
            '[[case]]\nname = "only"\nargs = [{ input = "in.png" }, { output = "out.png" }]',
            {"in.png": png(image)},
        )

    def grade(self, source, *names, jobs=1):
        return self.grade_files({"answer.py": source}, *names, jobs=jobs)

    def grade_files(self, files, *names, jobs=1):
        """The first file is the main one."""
        assignment = self.assignment or self.given().assignment
        submission = read_one(write(self.folder, files) / next(iter(files)), assignment)
        cases = [case for case in assignment.cases if not names or case.name in names]
        config = GradingConfig(assignment, self.isolation)
        with closing(LocalWorkers(config, jobs)) as workers:
            result, self.pictures = grade_one(submission, cases, workers)
        return result

    def case(self, source, *names):
        return self.grade(source, *names).cases[0]

    def body(self, lines, parameters="x"):
        """The result of a function with this body. Its first line is line 2."""
        indented = "".join(f"    {line}\n" for line in dedent(lines).strip().splitlines())
        return self.case(f"def f({parameters}):\n{indented}")


def files_in_page(page):
    """The files that a page of the docs shows, each as a line with its `name`: and a code block."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return dict(re.findall(r"(?ms)^`([\w./-]+)`:\n\n```\w*\n(.*?)^```$", text))
