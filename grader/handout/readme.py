"""The README of a student's kit, in the assignment's language."""

import json
from pathlib import PurePosixPath

from grader.common.language import _
from grader.handout import packing
from grader.loading import load as loading
from grader.model.assignment import Assignment

_MOST_PLACES = 6


def render(
    assignment: Assignment, own_files: list[str], statements: list[str], inputs: list[str]
) -> bytes:
    """All the lists are of paths in the kit. `inputs` are what the public cases read."""
    task = _("Write your solution in {files}. That is what you hand in.")
    task = task.format(files=_as_code(own_files))
    if statements:
        links = ", ".join(f"[{statement}](<{statement}>)" for statement in statements)
        task = _("Read {statements}.").format(statements=links) + " " + task

    configs = [
        PurePosixPath(packing.FOLDER, exercise.prefix, loading.CONFIG).as_posix()
        for exercise in assignment.exercises
        if exercise.public_cases
    ]
    places = [_("The cases are listed in {files}.").format(files=_as_code(configs))]
    if inputs:
        sentence = _("The files that they read, such as `{example}`, are in {folders}.")
        places.append(sentence.format(example=inputs[0], folders=_as_code(_folders(inputs))))
    places.append(_("Pictures of what went wrong are in `grader-report/`."))

    return packing.template(
        "README.md",
        title=assignment.title,
        task=task,
        check_your_work=_("Check your work"),
        you_need=_("You need Python 3.11 or later. In this folder:"),
        on_windows=_("on Windows"),
        command=_("Command"),
        what_it_does=_("What it does"),
        case=_quoted(assignment.public_cases[0].name),
        runs_all=_("runs every public case, and says what to fix"),
        runs_one=_("runs one case"),
        debugs=_("runs it in your own process, so that breakpoints work"),
        places="\n".join(places),
        on_github=_("If you push this folder to GitHub, the same check runs there."),
        not_a_grade=_(
            "All of this is feedback, not your grade: your teacher runs their own copy, which may "
            "have more cases."
        ),
    )


def _folders(paths: list[str]) -> list[str]:
    """The folders that hold these paths; or, if they are many, the one that holds them all."""
    folders = sorted({f"{PurePosixPath(path).parent}/" for path in paths})
    return folders if len(folders) <= _MOST_PLACES else [f"{packing.FOLDER}/"]


def _as_code(paths: list[str]) -> str:
    return ", ".join(f"`{path}`" for path in paths)


def _quoted(name: str) -> str:
    """A case's name as it is typed in a shell."""
    if name.replace("-", "").replace("/", "").isalnum():
        return name
    return json.dumps(name, ensure_ascii=False)
