"""`grader check-cells`: what `grader.check` runs in a student's notebook.

The other side is handout/templates/check_cells.py. The request and the reply are JSON.
"""

import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import msgspec
from msgspec import Struct

from grader import api
from grader.common import language
from grader.common.errors import UsageError
from grader.common.language import _, listed
from grader.model.assignment import Case, Exercise
from grader.notebooks import session
from grader.report import local, self_check, terminal


class Request(Struct, frozen=True):
    question: str  # empty for all of them
    runs: list[session.Run]


class _NotebookOutput(StringIO):
    """A cell's output shows colours, as a terminal does."""

    def isatty(self) -> bool:
        return True


def run(assignment: Path, file: Path) -> int:
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=Request)
    loaded = api.load(assignment)
    language.use(loaded.language)
    exercise = _exercise_of(file, loaded)
    cases = _cases_of(request.question, exercise)
    questions = {_question_of(case) for case in cases}
    checked = api.check(
        loaded,
        file,
        content=session.notebook_of(request.runs, exercise.starter or b"", questions),
        cases=[case.name for case in cases],
        stop_early=True,
        jobs=1,
        require_isolation=False,  # Students check their own code, on any machine.
    )
    folder = local.prepare(None)
    local.write(folder, checked.pictures)
    with redirect_stdout(_NotebookOutput()) as output:
        self_check.show(checked.result, checked.cases, self_check.Setting(folder, None))
        if not checked.passed:
            terminal.say(
                _("This checks the cells that you have run. Cell 7 is the one with [7] beside it.")
            )
    reply = {"text": output.getvalue(), "pictures": list(checked.pictures.values())}
    print(msgspec.json.encode(reply).decode())
    return 0


def _exercise_of(file: Path, assignment: api.Assignment) -> Exercise:
    """In a homework's kit, the folder tells apart two exercises whose files have one name."""
    named = [exercise for exercise in assignment.exercises if exercise.file == file.name]
    if not named:
        raise UsageError(_("the assignment has no public case to check"))
    folder = file.absolute().parent
    return next((each for each in named if each.prefix and folder.match(each.prefix)), named[0])


def _cases_of(question: str, exercise: Exercise) -> list[Case]:
    """A question is a group of cases, a single case, or the name of a function that cases call."""
    cases = [
        case
        for case in exercise.public_cases
        if not question or question in (_question_of(case), case.short_name, *case.required_names)
    ]
    if not cases:
        known = list(dict.fromkeys(map(_question_of, exercise.public_cases)))
        message = _("there is no public check for {name}. There are checks for {questions}")
        raise UsageError(message.format(name=repr(question), questions=listed(known, 50)))
    return cases


def _question_of(case: Case) -> str:
    return case.group or case.short_name
