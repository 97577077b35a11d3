"""Writes the assignment and the made-up class that a benchmark grades."""

from collections.abc import Sequence
from pathlib import Path

from grader.common.disk import write_files


def write(folder: Path, config: str, reference: str, file: str, sources: Sequence[str]) -> None:
    """Write `assignment`, with its solution.py, and `class`, with a student for each source.

    No two sources may be alike, or those students would share their results.
    """
    files = {"assignment/assignment.toml": config, "assignment/solution.py": reference}
    for number, source in enumerate(sources):
        files[f"class/s{number}/{file}"] = source
    write_files(folder, {name: text.encode() for name, text in files.items()})
