"""The keys of assignment.toml that belong to grading with test files."""

from typing import Any

from grader.assignment import schema
from grader.model.tables import Table


class TestConfig(Table):
    """`[[test]]`: settings for the tests that `name` matches. `*` stands for any text."""

    name: schema.Label
    points: schema.Points | None = None
    hidden: bool | None = None
    group: str | None = None
    about: str | None = None
    limits: schema.Limits | None = None


class Keys(Table):
    """The top-level keys."""

    tests: list[str] = []
    hidden_tests: list[str] = []
    test: list[TestConfig] = []
    # Files that the student's code may open.
    shared_files: list[str] = []
    # Further files of the student's that the tests import.
    student_modules: list[str] = []
    # Names of builtins that a solution must define itself.
    redefines: list[schema.Identifier] = []


class CaseKeys(schema.Case, kw_only=True):
    """A [[case]] table that `tables.py` generates for a collected test."""

    collected: Any
