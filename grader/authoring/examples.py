"""A case that a teacher's strategy or generator made: a [[case]] table, plus `files`."""

from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, Self

from grader.assignment import cases, schema
from grader.assignment.model import Assignment, Case
from grader.common.errors import AssignmentError


@dataclass(frozen=True)
class Example:
    table: dict[str, Any]
    files: dict[str, bytes]
    case: Case

    @classmethod
    def parse(cls, made: object, assignment: Assignment) -> Self:
        if not isinstance(made, dict):
            raise AssignmentError(f"an example must be a dict, like a [[case]] table: {made!r:.80}")
        table = {"name": "example", **made}
        files = {
            path: content.encode() if isinstance(content, str) else content
            for path, content in table.pop("files", {}).items()
        }
        for path in map(PureWindowsPath, files):
            if path.anchor or ".." in path.parts:
                raise AssignmentError(f"an example's file must have a relative path, not {path}")

        def read(path: str) -> bytes:
            return files[path] if path in files else (assignment.folder / path).read_bytes()

        checked = schema.validate(schema.Case, table, "an example")
        return cls(table, files, cases.build(checked, read, world=assignment.world is not None))
