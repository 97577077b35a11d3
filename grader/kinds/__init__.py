"""The ways to exercise a submission. No module outside this package asks which one it has.

To add one, write a subclass of `base.Kind` in a module of its own, and list it in KINDS.
"""

from grader.assignment.scripts import Scripts
from grader.kinds.base import Kind
from grader.kinds.call import Call
from grader.kinds.code import Code
from grader.kinds.program import Program
from grader.kinds.tests import Tests
from grader.kinds.world import World
from grader.model.assignment import Case, Exercise

# A [[case]] table goes to the first kind that claims it.
KINDS: list[type[Kind]] = [Tests, World, Code, Call, Program]


def kinds_for(exercise: Exercise) -> dict[str, Kind]:
    """An object of each kind, by its name, for one exercise. They share the teacher's scripts."""
    scripts = Scripts(exercise.scripts)
    return {kind.name: kind(exercise, scripts) for kind in KINDS}


def runs_together(case: Case) -> bool:
    """Whether the case may depend on those before it, so that one worker has to run them all."""
    return any(kind.runs_together for kind in KINDS if kind.name == case.kind)


def declared_keys() -> set[str]:
    """The top-level keys of assignment.toml that belong to some kind."""
    return {key for kind in KINDS for key in kind.Keys.key_names()}
