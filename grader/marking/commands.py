"""Runs `grader grade` and `grader export` for the marking server.

Each is a process of its own. Grading forks, which a server with threads must not do, and the
page then gets exactly the checks and the messages of the command line.
"""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from grader import lms
from grader.common.errors import UsageError

FORMATS = (*(system.name for system in lms.registered() if system.fill), "junit")
_WROTE = "Wrote "


class ExportOutcome(Struct, frozen=True):
    files: list[str]  # in the results folder
    messages: list[str]  # such as who was left out
    complete: bool  # Every student has a grade.


def run(*words: str | Path) -> tuple[int, list[str]]:
    """Returns the exit status and the printed lines. Raises UsageError with the command's error."""
    # -P keeps the working directory, which may hold students' files, off the import path.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "grader", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
    )
    _, failed, error = f"\n{done.stderr}".partition("\nerror: ")
    if failed or done.returncode not in (0, 3):  # Status 3 alone means that some have no grade.
        raise UsageError((error or done.stderr).strip())
    return done.returncode, [line for line in (done.stdout + done.stderr).splitlines() if line]


def export(folder: Path, form: Mapping[str, str], sheet: bytes) -> ExportOutcome:
    """`form` has the fields that `app.py` lists, and `sheet` is the uploaded file."""
    name = form.get("format", "")
    if name not in FORMATS:
        raise UsageError(f"there is no export format {name!r}")
    if not sheet and name not in ("moodle", "junit"):
        raise UsageError(f"choose the gradebook that {name.title()} exported. It can't be empty")
    options = [
        f"--{key.replace('_', '-')}={form[key]}"
        for key in ("grade_column", "comment_column")
        if form.get(key)
    ]
    if form.get("scale"):
        options.append("--scale" if form["scale"] == "yes" else "--no-scale")
    if form.get("overwrite"):
        options.append("--overwrite")

    with TemporaryDirectory() as temporary:
        upload = Path(temporary, "sheet.csv")
        upload.write_bytes(sheet)
        arguments = [] if name == "junit" else [*options, *([str(upload)] if sheet else [])]
        try:
            status, lines = run("export", name, folder, *arguments)
        except UsageError as error:
            words = str(error).replace(str(upload), "the uploaded sheet")
            raise UsageError(_for_the_form(words)) from None
    return ExportOutcome(
        files=[Path(line.removeprefix(_WROTE)).name for line in lines if line.startswith(_WROTE)],
        messages=[_for_the_form(line) for line in lines if not line.startswith(_WROTE)],
        complete=status == 0,
    )


def _for_the_form(message: str) -> str:
    """Point to the form's options, where a message names the command line's."""
    option = r"--(grade-column|comment-column|no-scale|scale|overwrite)\b"
    return re.sub(option, lambda match: f'"{match[1].replace("-", " ")}" under Options', message)
