"""Reads the files that `tests` names, if they are otter-grader's or nbgrader's."""

from collections.abc import Sequence
from pathlib import Path

from grader.notebooks.model import NotebookTests


def is_notebook_tests(path: Path) -> bool:
    """Whether this is a notebook, one of otter's test files, or a folder of those."""
    return path.suffix == ".ipynb"


def read(folder: Path, paths: Sequence[str]) -> NotebookTests:
    """`paths` are relative to the assignment's `folder`. Raises AssignmentError."""
    raise NotImplementedError
