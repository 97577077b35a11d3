"""Puts a student's own source and data files into a recorded case's working folder.

A case first runs with only its inputs there, as the reference did. So a file that is left over from
the student's own trials can't spoil it, and a case that passes costs no copying. If it fails, it
runs again with the student's files, and that verdict counts.
"""

import posixpath
import re
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.common import text
from grader.model.assignment import Case
from grader.model.judgement import Verdict
from grader.model.observed import Observed
from grader.sandbox import Job, Program, Session, folders


def may_help(program: Program, observed: Observed) -> bool:
    """Whether the student's files could change this run's result."""
    sources = program.listing.sources.values()
    failure = observed.judgement
    if failure and failure.verdict is Verdict.TIMEOUT:  # Slow to retry: only if a file is named.
        names = {
            PurePosixPath(part).stem for path in program.data_files for part in path.split("/")
        }
        return any(name in source for name in names for source in sources)
    if failure and failure.crash and failure.crash.type == "FileNotFoundError":
        return True
    return bool(program.data_files) or any("__file__" in source for source in sources)


def added(job: Job, program: Program, case: Case, reference: Observed | None) -> Job:
    """The job with the student's files, except any that would replace an input or an output."""
    home = PurePosixPath(program.main_file).parent
    paths = [program.main_file, *(str(home / name) for name in list(program.code)[1:])]
    sources = zip(paths, program.listing.sources.values(), strict=True)
    files = {path: source.encode(errors="replace") for path, source in sources}
    # Skip a file that the case names, as in `save("a.txt")`: the run itself must create it.
    asked = f"{case.details!r} {case.stdin} {case.argv}"
    for name, content in program.data_files.items():
        path = posixpath.normpath(home / name)
        if not re.search(rf"(?<![\w.])({re.escape(name)}|{re.escape(path)})(?![\w.(])", asked):
            files[path] = content
    taken = [*case.inputs, *job.inputs, *job.outputs]
    if reference:
        taken += [*reference.files, *reference.also_written]
    return replace(job, inputs={**folders.without_clashes(files, taken), **job.inputs})


def note_written(session: Session, job: Job, reference: Observed) -> None:
    """Record the reference's uncompared output files, so that no student's file replaces one."""
    files = [path for path in folders.list_folder(session.folder) if not path.endswith("/")]
    paths = [path for path in files if path not in session.files]
    reference.also_written = tuple(
        path
        for path, content in folders.read_outputs(session.folder, paths).items()
        if content != job.inputs.get(path)
    )
    if reference.also_written:
        names = text.listing(reference.also_written, 3)
        reference.cautions += (
            f"the reference writes {names}, which nothing compares. If that is part of the "
            "exercise, name it in `outputs`",
        )
