"""Cases that a teacher's strategy or generator made. `hunt` and `reseed` use this."""

from pathlib import PureWindowsPath
from typing import Any

from msgspec import Struct

from grader.common.errors import AssignmentError
from grader.kinds import kinds_for
from grader.kinds.tables import build_case
from grader.loading import load as loading
from grader.model.assignment import Case, Exercise


class Example(Struct, frozen=True):
    """A [[case]] table, the input files that came with it, and the case that they make."""

    table: dict[str, Any]
    files: dict[str, bytes]
    case: Case


class ExampleReader:
    """Reads the examples of one exercise. Each is a dict like a [[case]] table, plus `files`."""

    def __init__(self, exercise: Exercise) -> None:
        self._kinds = kinds_for(exercise)
        self._settings = loading.settings(exercise.folder)

    def read(self, made: object) -> Example:
        if not isinstance(made, dict):
            raise AssignmentError(f"an example must be a dict, like a [[case]] table: {made!r:.80}")
        table = {"name": "example", **made}
        files = {}
        for name, content in table.pop("files", {}).items():
            path = PureWindowsPath(name)
            if path.anchor or ".." in path.parts:
                raise AssignmentError(f"an example's file must have a relative path, not {path}")
            files[name] = content.encode() if isinstance(content, str) else content
        return Example(table, files, build_case(table, self._kinds, self._settings, files))
