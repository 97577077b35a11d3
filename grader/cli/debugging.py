"""`grader check --debug`: one case in this very process, so that a debugger can step into it."""

import os
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from random import seed
from types import ModuleType

from grader.assignment.model import Assignment, Case
from grader.assignment.scripts import Scripts
from grader.common import values
from grader.common.errors import UsageError
from grader.common.results import Verdict
from grader.engine.config import GradingConfig
from grader.engine.examiner import Attempt, Examiner, compile_provided
from grader.engine.game import Game
from grader.engine.graded import REFERENCE
from grader.intake.submission import Submission
from grader.judge.failures import Failures
from grader.judge.value import show
from grader.report import terminal
from grader.sandbox import folders
from grader.sandbox.endings import Returned, Run, Stop
from grader.sandbox.guest import plain, provided


class _GameOver(BaseException):
    """Unwinds the script, past any `except Exception`."""


def run_in_process(
    config: GradingConfig, path: Path, submission: Submission, cases: list[Case]
) -> int:
    """Returns the exit status."""
    if len(cases) != 1:
        raise UsageError(f"--debug runs one case: add, for example, --case {cases[0].name}")
    if submission.work[0].problem or not path.is_file():
        raise UsageError(submission.work[0].problem or "--debug needs the path of your file")
    assignment, (case,) = config.assignment, cases
    terminal.say(f"Debugging {case.name}: no limits, no rules and no score.")
    provided.install_modules(compile_provided(assignment), {})
    filename = str(path.resolve())  # Breakpoints are set by this name.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, chdir(scratch):
        seed(0)
        try:
            run = _play if assignment.world else _call
            right, message = run(config, case, submission.work[0].source, filename)
        except (Exception, SystemExit) as error:
            step = error.__traceback__
            while step and step.tb_frame.f_code.co_filename != filename:
                step = step.tb_next
            traceback.print_exception(type(error), error, step)
            return 1
    terminal.say(message or "That is the expected result.")
    return 0 if right else 1


def _execute(source: str, filename: str, name: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = filename
    exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
    return module


def _call(config: GradingConfig, case: Case, source: str, filename: str) -> tuple[bool, str]:
    assignment: Assignment = config.assignment
    folder = Path(os.getcwd())
    folders.furnish(folder, case.inputs, case.outputs)
    module = _execute(source, filename, "submission")
    if not callable(function := getattr(module, assignment.function or "", None)):
        return False, f"the file has no function named {assignment.function}"
    value = function(*case.args)
    encoded = plain.encode(value)
    terminal.say(f"{assignment.function} returned {show(value)}")
    files = {name: folders.read_output(folder, name) for name in case.outputs}
    attempt = Attempt(Run(Returned(values.decode(encoded), encoded), files=files), None)
    marks = Examiner(config).judge(attempt, case, assignment.expected[case.name]).marks
    right = any(mark.verdict is Verdict.PASSED for mark in marks.values())
    return right, "" if right else marks[REFERENCE].message


def _play(config: GradingConfig, case: Case, source: str, filename: str) -> tuple[bool, str]:
    assignment = config.assignment
    game = Game(Scripts(assignment.scripts), assignment.world or "", case, budgeted=False)

    def stub(name: str) -> Callable[..., object]:
        def call(*args: object, **kwargs: object) -> object:
            if game.settled or (reply := game.answer(name, list(args), kwargs)) is None:
                raise _GameOver
            print(reply.printed, end="")
            if reply.refusal:
                raise TypeError(reply.refusal)
            return reply.value

        call.__name__ = name
        return call

    for name in game.modules:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update({function: stub(function) for function in game.functions})
    grader_main = sys.modules["__main__"]
    try:
        _execute(source, filename, "__main__")
    except (_GameOver, SystemExit):
        pass
    finally:
        sys.modules["__main__"] = grader_main
    run = Run(Stop.SETTLED if game.settled else Stop.ENDED)
    judgement = game.judge(run, Failures(assignment, [], 0), draw=False)
    return judgement.verdict is Verdict.PASSED, judgement.message
