"""The autograder zip that `grader gradescope` writes: every case, and no reference."""

from collections.abc import Mapping
from io import BytesIO
from zipfile import ZipFile

from grader import kinds
from grader.common.language import _
from grader.handout import leaks, packing, wheel
from grader.model.assignment import Assignment
from grader.report import gradescope

_SCRIPTS = "setup.sh", "run_autograder"


def build(assignment: Assignment, time_scale: float, require_isolation: bool = True) -> bytes:
    """The zip's content."""
    files = packing.pack(assignment, for_students=False)
    for exercise in assignment.exercises:
        if not kinds.tested_module(exercise):  # Grading tests takes the module and its mistakes.
            leaks.refuse_solutions(exercise, files, "the autograder zip")
    options = f"--time-scale {time_scale:g}"
    if not require_isolation:
        options += " --no-require-isolation"
    for script in _SCRIPTS:
        files[script] = packing.template(script, options=options)
    # Students may hand in a notebook for any exercise.
    wheel_name, wheel_content = wheel.build(assignment, with_notebooks=True)
    files[f"harness/{wheel_name}"] = wheel_content
    why = _("It stopped before it could give a result.")
    files["failure.json"] = gradescope.failure(why).encode()
    return _zipped(files)


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(wheel.zip_entry(name, executable=name in _SCRIPTS), content)
    return buffer.getvalue()
