"""What plain Python runs, the sandbox runs alike, and what it refuses it says that it refuses.

The programs are in student_programs.txt. Each runs under the strongest isolation, with a course
rule in force. A few run under the portable launcher too, and with SURVEY=all every one does.
"""

import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import needs_kernel, needs_linux, recorded, write

from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner
from grader.sandbox import Isolation, folders
from grader.sandbox.launcher import guest_environment

pytestmark = needs_linux

_, *_PIECES = re.split(
    r"(?m)^### (.*)\n", Path(__file__).with_name("student_programs.txt").read_text("utf-8")
)
PROGRAMS = dict(zip(_PIECES[::2], _PIECES[1::2], strict=True))
ALWAYS_PORTABLE_TOO = "input and print", "descriptors 0 and 1", "pathlib", "builtins changed"
ONLY_IN_THE_FULL_SURVEY = "every module"
IS_FULL_SURVEY = os.environ.get("SURVEY") == "all"

STDIN = "Zoe\n2 3\nlast line\n"
ARGV = ["words.txt", "-n", "3"]
INPUTS = {"words.txt": "one\ntwo\nthree\n", "tree/leaf.txt": "leaf\n"}
ASSIGNMENT = f"""
    title = "Any program"
    file = "answer.py"
    reference = "solution.py"
    [compare]
    prompts = true
    exit_status = true
    [limits]
    seconds = 20
    [[case]]
    name = "only"
    stdin = {STDIN!r}
    argv = {ARGV!r}
    inputs = ["words.txt", "tree"]
""".replace("'", '"')
RULE = '[rules]\nimports = ["stdlib", "PIL"]\n'


def runner_for(folder, config, portable):
    files = {"assignment.toml": config, "solution.py": "print(1)", **INPUTS}
    assignment = loading.load(recorded(write(folder, files)))
    return closing(CaseRunner(GradingConfig(assignment, Isolation.detect(portable=portable))))


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    with (
        runner_for(tmp_path_factory.mktemp("native"), ASSIGNMENT + RULE, False) as native,
        runner_for(tmp_path_factory.mktemp("portable"), ASSIGNMENT, True) as portable,
    ):
        yield {"native": native, "portable": portable}


def under_plain_python(source, folder):
    """The names of the files that it leaves, and what it prints, exits with and writes."""
    write(folder, {**INPUTS, "answer.py": source.encode()})
    with open(write(folder.parent, {"stdin": STDIN}) / "stdin") as stdin:
        done = subprocess.run(
            [sys.executable, "-B", "answer.py", *ARGV],
            stdin=stdin,
            capture_output=True,
            cwd=folder,
            env=guest_environment(folder),
            start_new_session=True,  # It has no terminal to ask for a password on.
            encoding="utf-8",
        )
    (folder / "answer.py").unlink()
    names = sorted(path.name for path in folder.iterdir())
    files = folders.read_outputs(folder, names)
    return names, {"printed": done.stdout, "exit status": done.returncode, **files}


def in_the_sandbox(runner, source, outputs=()):
    assignment = runner.config.assignment
    submission = read_one(write(".", {"answer.py": source.encode()}) / "answer.py", assignment)
    return runner.observe(submission.work[0], replace(assignment.cases[0], outputs=tuple(outputs)))


@pytest.mark.parametrize(
    "name", [name for name in PROGRAMS if IS_FULL_SURVEY or name != ONLY_IN_THE_FULL_SURVEY]
)
def test_a_program_does_what_it_does_under_plain_python(runners, tmp_path, name):
    outputs, expected = under_plain_python(PROGRAMS[name], tmp_path / "plain")
    for launcher, runner in runners.items():
        if launcher == "native" or IS_FULL_SURVEY or name in ALWAYS_PORTABLE_TOO:
            observed = in_the_sandbox(runner, PROGRAMS[name], outputs)
            assert observed.judgement is None, (launcher, observed.judgement.message)
            got = {key: output.content for key, output in observed.outputs.items()}
            assert got == expected, launcher


@needs_kernel
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import os\nos.popen('exit 0')", "start no programs"),
        ("import subprocess, sys\nsubprocess.run([sys.executable, '-V'])", "start no programs"),
        ("import multiprocessing\nmultiprocessing.Pool(1).close()", "allow multiprocessing"),
        ("import concurrent.futures as c\nc.ProcessPoolExecutor(1)", "allow multiprocessing"),
        ("import socket\nsocket.socket().close()", "use no network"),
        ("import os\nos.symlink('words.txt', 'link')", "no other files, links"),
        ("import os\nos.fchmod(os.open('words.txt', 0), 0o600)", "The grader lets"),
        ("import shutil\nshutil.copytree('tree', '.', dirs_exist_ok=True)", "The grader lets"),
        ("open('absent.txt')", "those that you hand in"),
    ],
)
def test_what_is_refused_is_said_to_be(runners, source, words):
    assert words in in_the_sandbox(runners["native"], source).judgement.message


@needs_kernel
def test_a_window_is_said_to_need_a_screen(runners):
    pytest.importorskip("tkinter")
    observed = in_the_sandbox(runners["native"], "import tkinter\ntkinter.Tk()")
    assert "no screen" in observed.judgement.message


@needs_kernel
def test_os_system_fails_and_says_so_once_and_the_program_carries_on(runners):
    source = "import os\nfor _ in range(2):\n    print(os.system('exit 0') != 0)"
    observed = in_the_sandbox(runners["native"], source)
    assert observed.outputs["printed"].content == "True\nTrue\n"
    assert observed.printed.count("start no programs") == 1
