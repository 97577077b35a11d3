"""The keys of assignment.toml that belong to grading with test files."""

from typing import Any

from grader.assignment import schema


class Rule(schema.Table):
    """`[[test]]`: settings for the tests that `name` matches. `*` stands for any text."""

    name: schema.Label
    points: schema.Points | None = None
    hidden: bool | None = None
    group: str | None = None
    about: str | None = None
    limits: schema.Limits | None = None


class Keys(schema.Table):
    """At the top of assignment.toml."""

    tests: list[str] = []
    hidden_tests: list[str] = []
    test: list[Rule] = []
    shared_files: list[str] = []  # what the student's code may open by itself
    student_modules: list[str] = []  # further files of the student's that the tests import
    redefines: list[schema.Identifier] = []  # builtins' names that a solution has to define


class CaseKeys(schema.Case):
    """Only the kind itself writes these tables, one for each test that it has collected."""

    collected: Any
