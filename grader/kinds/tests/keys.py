"""The keys of assignment.toml that belong to grading with test files."""

from typing import Any

from pydantic import Field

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

    tests: list[str] = Field(default_factory=list)
    hidden_tests: list[str] = Field(default_factory=list)
    test: list[Rule] = Field(default_factory=list)
    # What the student's code may open by itself.
    shared_files: list[str] = Field(default_factory=list)
    # Further files of the student's that the tests import.
    student_modules: list[str] = Field(default_factory=list)
    # Builtins' names that a solution has to define.
    redefines: list[schema.Identifier] = Field(default_factory=list)


class CaseKeys(schema.Case):
    """Only the kind itself writes these tables, one for each test that it has collected."""

    collected: Any
