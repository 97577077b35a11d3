"""`grader handout` and `grader gradescope`: package an assignment to be run elsewhere."""

from pathlib import Path

from grader.api.common import configure
from grader.authoring.new import filling
from grader.common import text
from grader.common.disk import write_files
from grader.common.errors import UsageError
from grader.handout import autograder, kit
from grader.loading import load as loading
from grader.report import terminal

# What Gradescope gives a container by default, and what the grader itself needs of that.
_GRADESCOPE_SECONDS = 600
_GRADESCOPE_MEMORY_MB = 768
_GRADERS_MEMORY_MB = 100


def kit_folder(assignment: str, folder: Path) -> int:
    loaded = loading.load(assignment)
    files = kit.build(loaded)
    if answered := kit.answered_questions(loaded, files):
        terminal.warn(
            f"the students' notebook already passes {text.listing(answered)}. "
            "Look there for a solution that is not marked"
        )
    with filling(folder):
        write_files(folder, files)
    terminal.say(
        f"Wrote the kit, with {text.count(kit.case_count(loaded), 'public case')}, to {folder}"
    )
    if given := kit.data_files(loaded):
        terminal.say(f"Students are given your {text.listing(given, len(given))}.")
    return 0


def gradescope_zip(
    assignment: str, archive: Path, time_scale: float = 1, require_isolation: bool = True
) -> int:
    config = configure(loading.load(assignment), time_scale=time_scale)
    terminal.warn(*config.assignment.warnings)
    if archive.exists():
        raise UsageError(f"{archive} is there already, and won't be overwritten")
    content = autograder.build(config.assignment, time_scale, require_isolation)
    archive.parent.mkdir(parents=True, exist_ok=True)
    archive.write_bytes(content)
    points = text.number(config.assignment.case_points)
    terminal.say(f"Wrote {archive}. Set the assignment to {points} points.")
    if items := [f"{item.name} ({text.number(item.points)})" for item in config.assignment.rubric]:
        terminal.say(
            "The autograder gives no rubric points. Turn on manual grading in Gradescope, and add "
            f"these questions: {text.listing(items, len(items))}."
        )
    limits = [config.limits_of(case) for case in config.assignment.cases]
    longest = 2 * sum(each.stop_after for each in limits)  # on half a processor
    if longest > _GRADESCOPE_SECONDS:
        terminal.warn(
            f"an endless loop takes {longest / 60:.0f} minutes. Raise Gradescope's timeout"
        )
    memory_mb = max(each.memory_mb for each in limits)
    if memory_mb + _GRADERS_MEMORY_MB > _GRADESCOPE_MEMORY_MB:
        terminal.warn(
            f"a case may use {memory_mb} MB of memory, and Gradescope's default container has "
            f"{_GRADESCOPE_MEMORY_MB} MB for it and the grader together. In the autograder's "
            f"settings, choose a container with at least {memory_mb + _GRADERS_MEMORY_MB} MB"
        )
    return 0
