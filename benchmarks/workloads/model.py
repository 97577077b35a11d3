"""`Workload`: one made-up assignment and class, with the same cases as tests for plain pytest."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from grader.common.disk import write_files

Files = Mapping[str, str | bytes]


class Workload(NamedTuple):
    title: str
    assignment: Files
    submission: Files  # In each copy, the word STUDENT becomes that student's number.
    # What a student's folder needs for plain pytest, given the recorded assignment's folder.
    pytest_files: Callable[[Path], Files]
    verdict: str = "passed"  # of every case
    students: int = 60
    is_recorded: bool = True


def write(folder: Path, files: Files) -> None:
    encoded = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in files.items()
    }
    write_files(folder, encoded)


def own_copy(submission: Files, student: int) -> Files:
    """No two submissions may be alike, or those students would share their results."""
    comment = f"# made-up student {student}\n"
    copy = {}
    for name, content in submission.items():
        assert isinstance(content, str)
        if name.endswith(".ipynb"):
            notebook = json.loads(content)
            notebook["cells"][0]["source"] = comment + notebook["cells"][0]["source"]
            copy[name] = json.dumps(notebook)
        else:
            copy[name] = comment + content.replace("STUDENT", str(student))
    return copy
