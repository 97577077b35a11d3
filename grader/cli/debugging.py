"""`grader check --debug`: one case in this very process, so that a debugger can step into it.

The usual parent and child roles are swapped. This process becomes the guest, the process
that runs the submission. The grader runs in a child, `debug_grader.py`, with the same engine as
in every other command.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from grader.cli.debug_grader import FOLDER, PRINTED, REQUEST, VERDICT, Request
from grader.common.errors import UsageError
from grader.common.language import _
from grader.model.assignment import Case, Rules
from grader.model.submission import Submission
from grader.report import terminal
from grader.run.config import GradingConfig
from grader.sandbox.guest import debugged
from grader.sandbox.guest.channel import Channel

# Sandboxed processes always get these. They fix set ordering and `open`'s default encoding.
_GUEST_ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}


def debug(config: GradingConfig, path: Path, submission: Submission, cases: list[Case]) -> NoReturn:
    """Run the single selected case, print its verdict, and exit."""
    if len(cases) != 1:
        message = _("--debug runs one case: add, for example, --case {name}")
        raise UsageError(message.format(name=cases[0].name))
    request = _request(config, path, submission, cases[0])
    has_guest_environment = sys.flags.utf8_mode and not sys.flags.hash_randomization
    if not has_guest_environment and not _is_under_a_debugger():
        command = [sys.executable, "-P", "-m", "grader", *sys.argv[1:]]
        if os.name == "posix":
            os.execve(sys.executable, command, os.environ | _GUEST_ENVIRONMENT)
        sys.exit(subprocess.call(command, env=os.environ | _GUEST_ENVIRONMENT))
    terminal.say(
        _("Debugging {name}: no limits, no rules and no score.").format(name=cases[0].name)
    )
    if not has_guest_environment:
        note = _("To get sets in the same order as when you are graded, set {variables}.")
        terminal.say(note.format(variables="PYTHONHASHSEED=0 PYTHONUTF8=1"))
    _serve_as_guest(request)


def _is_under_a_debugger() -> bool:
    """Restarting the interpreter would detach a debugger."""
    return sys.gettrace() is not None or any(name in sys.modules for name in ("bdb", "pydevd"))


def _request(config: GradingConfig, path: Path, submission: Submission, case: Case) -> Request:
    assignment = config.assignment
    exercise = assignment.exercise_of(case)
    work = submission.work[assignment.exercises.index(exercise)]
    file = path / work.file if path.is_dir() else path
    if work.problem or not file.is_file():
        raise UsageError(work.problem or _("--debug needs the path of your file"))
    # A debugger sets its breakpoints by a file's full path.
    paths = {name: str(file.resolve().parent / name) for name in work.modules}
    if not work.cells:
        paths[exercise.file] = str(file.resolve())
    assignment = replace(assignment, exercises=(replace(exercise, rules=Rules()),))
    return Request(replace(config, assignment=assignment), work, case, paths)


def _serve_as_guest(request: Request) -> NoReturn:
    scratch, started_in, screen = Path(tempfile.mkdtemp()).resolve(), Path.cwd(), sys.stdout
    (scratch / REQUEST).write_bytes(pickle.dumps(request))
    (scratch / FOLDER).mkdir()
    printed = os.open(scratch / PRINTED, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0))
    command = [sys.executable, "-P", "-m", "grader.cli.debug_grader", str(scratch)]
    grader = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert grader.stdin
    assert grader.stdout

    def leave(_status: int) -> NoReturn:
        """The grader has disconnected, so it has its verdict."""
        status = grader.wait()
        if (scratch / VERDICT).exists():
            print(terminal.safe((scratch / VERDICT).read_text("utf-8")), file=screen, flush=True)
        else:
            status = 3
        os.chdir(started_in)
        os.close(printed)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(status)  # No exception, since the submission's own code could catch it.

    screen.flush()
    os.chdir(scratch / FOLDER)
    debugged.serve(Channel(grader.stdout.fileno(), grader.stdin.fileno(), leave), printed)
