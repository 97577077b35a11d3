"""The first message to a guest, which gives it its case. `guest/runner.py` reads it."""

from math import ceil

from grader.common.language import _
from grader.sandbox import folders
from grader.sandbox.jobs import Job, Limits, Program

_OPEN_FILES = 64


def first_message(program: Program, job: Job, limits: Limits) -> dict[str, object]:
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
        "imports": program.imports,
        "banned": program.banned,
        "warn": program.warn,
        "stdin": None if job.stdin is None else job.stdin.encode(),
        "argv": list(job.argv),
        "decoded": dict(job.decoded),
        "max_result": job.max_result,
        "max_printed": job.max_printed,
        "compare_prompts": job.compare_prompts,
        "watch_recursion": job.watch_recursion,
        "limits": {
            "memory": limits.memory_mb << 20,
            "cpu_backstop": ceil(limits.backstop),
            "file_size": folders.MAX_FILE_BYTES,
            "open_files": _OPEN_FILES,
        },
    }
