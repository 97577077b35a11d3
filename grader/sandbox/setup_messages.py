"""The messages that give a guest its program and its cases. `guest/runner.py` reads them."""

from math import ceil

from msgspec.structs import asdict

from grader.common.language import _
from grader.model.limits import Limits
from grader.sandbox import folders
from grader.sandbox.jobs import Job, Program

_OPEN_FILES = 64


def program_message(program: Program, job: Job, limits: Limits) -> dict[str, object]:
    """What stays the same for all the cases that one process runs."""
    no_programs = _("[os.system() did nothing: the grader lets your code start no programs]")
    sources = program.listing.sources
    return {
        "main_file": program.main_file,
        "filenames": program.filenames,
        "code": dict(program.code),
        "is_notebook": program.listing.is_notebook,
        "sources": {file or program.main_file: source for file, source in sources.items()},
        "no_programs": f"{no_programs}\n",
        "provided": dict(program.provided),
        "libraries": list(program.libraries),
        "standard_modules": list(program.standard_modules),
        "imports": program.imports,
        "banned": program.banned,
        "warn": program.warn,
        "pytest": asdict(program.pytest) if program.pytest else None,
        "is_batch": job.in_batch,
        "hard_limits": {
            "memory": limits.memory_mb << 20,
            "file_size": folders.MAX_FILE_BYTES,
            "open_files": _OPEN_FILES,
        },
    }


def case_message(job: Job, limits: Limits) -> dict[str, object]:
    return {
        "stdin": None if job.stdin is None else job.stdin.encode(),
        "argv": list(job.argv),
        "decoded": dict(job.decoded),
        "max_result": job.max_result,
        "max_printed": job.max_printed,
        "compare_prompts": job.compare_prompts,
        "watch_recursion": job.watch_recursion,
        "limits": limits_message(limits),
    }


def limits_message(limits: Limits) -> dict[str, int]:
    return {"memory": limits.memory_mb << 20, "backstop": ceil(limits.backstop)}
