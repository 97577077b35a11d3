"""A Gradescope autograder zip."""

from grader.assignment.model import Assignment
from grader.handout import packing, wheel
from grader.report import gradescope

_SCRIPTS = "setup.sh", "run_autograder"


def build(assignment: Assignment, time_scale: float) -> bytes:
    name, content = wheel.build(assignment)
    stopped = gradescope.failure("It stopped before it could give a result.")
    files = {script: packing.template(script, time_scale=f"{time_scale:g}") for script in _SCRIPTS}
    files |= {f"harness/{name}": content, "failure.json": stopped.encode()}
    return wheel.zipped(files | packing.pack(assignment, assignment.cases), _SCRIPTS)
