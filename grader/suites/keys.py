"""The keys of assignment.toml that belong to grading with test files."""

from typing import Any

from grader.assignment import schema
from grader.model.tables import Table


class Rule(Table):
    """`[[test]]`: settings for the tests that `name` matches. `*` stands for any text."""

    name: schema.Label
    points: schema.Points | None = None
    hidden: bool | None = None
    group: str | None = None
    about: str | None = None
    limits: schema.Limits | None = None


class Keys(Table):
    """At the top of assignment.toml."""

    tests: list[str] = []
    hidden_tests: list[str] = []
    test: list[Rule] = []
    # What the student's code may open by itself.
    shared_files: list[str] = []
    # Further files of the student's that the tests import.
    student_modules: list[str] = []
    # Builtins' names that a solution has to define.
    redefines: list[schema.Identifier] = []


class CaseKeys(schema.Case, kw_only=True):
    """Only the kind itself writes these tables, one for each test that it has collected."""

    collected: Any
