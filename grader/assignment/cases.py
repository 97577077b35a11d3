"""Turns a [[case]] table into a case."""

from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from pathlib import PurePosixPath, PureWindowsPath

from grader.assignment import schema
from grader.assignment.model import Case
from grader.common import text
from grader.common.errors import AssignmentError


def build(
    table: schema.Case,
    read: Callable[[str], bytes],
    *,
    world: bool,
    context: str = "",
    points: Decimal | None = None,
) -> Case:
    """`context` is a hash of what, outside the case, decides its result."""
    if world and (table.input is None or table.args is not None):
        raise AssignmentError(f"case {table.name!r} plays a world: give it `input`, not `args`")
    if not world and table.input is not None:
        raise AssignmentError(f"case {table.name!r} calls a function: give it `args`, not `input`")
    files = _Files(table.name, read)
    given = [{"input": table.input}] if world else table.args or []
    files.reserve_outputs(given)
    args = tuple(map(files.place, given))
    contents = map(_normalised, files.inputs.values())
    return Case(
        name=table.name,
        args=() if world else args,
        inputs=files.inputs,
        outputs=tuple(files.outputs),
        digest=text.digest(context, args, files.outputs, list(files.inputs), *contents),
        points=next(p for p in (table.points, points, Decimal(1)) if p is not None),
        hidden=table.hidden,
        group=table.group,
    )


def file_argument(arg: object) -> tuple[str, str] | None:
    """("input" or "output", path) if the argument stands for a file."""
    match arg:
        case {"input": str(path), **rest} if not rest:
            return "input", path
        case {"output": str(path), **rest} if not rest:
            return "output", path
    return None


class _Files:
    """Gives each file a name of its own in the working folder."""

    def __init__(self, case: str, read: Callable[[str], bytes]) -> None:
        self._case = case
        self._read = read
        self._placed: dict[str, str] = {}
        self.inputs: dict[str, bytes] = {}
        self.outputs: list[str] = []

    def reserve_outputs(self, arg: object) -> None:
        if isinstance(arg, list):
            for item in arg:
                self.reserve_outputs(item)
        elif (file := file_argument(arg)) and file[0] == "output":
            path = PureWindowsPath(file[1])
            if path.anchor or ".." in path.parts or not path.parts or "\0" in file[1]:
                raise AssignmentError(
                    f"case {self._case!r}: the output {file[1]!r} must be a relative path "
                    "with no '..' in it"
                )
            if path.as_posix() not in self.outputs:
                self.outputs.append(path.as_posix())

    def place(self, arg: object) -> object:
        if isinstance(arg, list):
            return list(map(self.place, arg))
        match file_argument(arg):
            case "output", path:
                return PureWindowsPath(path).as_posix()
            case "input", path:
                return self._place_input(path.replace("\\", "/"))
        return self._plain(arg)

    def _place_input(self, path: str) -> str:
        if path not in self._placed:
            name = PurePosixPath(path).name
            taken = [*self.inputs, *(output.partition("/")[0] for output in self.outputs)]
            while name.casefold() in map(str.casefold, taken):
                name = f"in-{name}"
            try:
                self.inputs[name] = self._read(path)
            except (OSError, KeyError, ValueError):
                raise AssignmentError(f"case {self._case!r}: no such file: {path}") from None
            self._placed[path] = name
        return self._placed[path]

    def _plain(self, arg: object) -> object:
        if isinstance(arg, dict):
            return {key: self._plain(value) for key, value in arg.items()}
        if isinstance(arg, list):
            return list(map(self._plain, arg))
        if isinstance(arg, date | time):  # TOML has these, and plain data doesn't.
            raise AssignmentError(
                f"case {self._case!r}: {arg} can't be an argument. Put it in quotes"
            )
        return arg


def _normalised(content: bytes) -> bytes:
    """Git and editors change a text file's line ends, which must not make a recording stale."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")
