"""Reads overrides.toml and marks/NAME.toml, and edits a marker's file.

A file is split into sections, one for each table, and each is parsed once and cached. So a change
to one student of 2,000 costs only that student's section. A file that can't be split that way is
treated as one section.
"""

import os
import re
import shutil
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from grader.assignment import schema, toml_errors
from grader.common import text
from grader.common.errors import AssignmentError, UsageError
from grader.common.markers import RESULTS_MARKER
from grader.review.tables import DecisionFile

OVERRIDES = "overrides.toml"
MARKS = "marks"
SHARE = "share", ""

TableKey = tuple[str, str]  # such as ("student", "ada"), or `SHARE`
Edit = Callable[[Any], None]  # changes a tomlkit table in place

# A file, its sections, and each table's section. The key None: it takes new tables too.
_Parsed = tuple[DecisionFile, list[str], dict[TableKey | None, int]]

_KINDS = "student", "symptom", "note"
_SECTION_START = re.compile(r'\n(?=\[(?:share|\w+\.(?:"(?:[^"\\\n]|\\.)*"|[\w-]+))\])')
# After `student = {...}`, TOML forbids a later [student.ID].
_INLINE_KIND = re.compile(r"""^[ \t]*["']?(?:student|symptom|note)["']?[ \t]*=""", re.MULTILINE)
_CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)
_MARKER_NAME = re.compile(r"\w[\w .@+-]{0,63}")
_LOCK_WAIT_SECONDS = 10


def file_name(marker: str) -> str:
    """A marker's file in the results folder. The marker "" stands for overrides.toml."""
    return f"{MARKS}/{marker}.toml" if marker else OVERRIDES


def validate_marker(marker: str) -> None:
    if not _MARKER_NAME.fullmatch(marker):
        raise UsageError(
            f"{marker!r} can't be a marker's name, which names a file. Use up to 64 letters, "
            "digits, spaces, dots and hyphens"
        )


def paths(folder: Path) -> dict[str, Path]:
    """The files that exist, by marker. Hidden ones are editors' and file systems' leftovers."""
    found = {"": folder / OVERRIDES}
    if (folder / MARKS).is_dir():
        for path in sorted((folder / MARKS).iterdir()):
            if path.suffix.lower() == ".toml" and not path.name.startswith((".", "~$")):
                found[text.one_line(path.stem)] = path
    return {marker: path for marker, path in found.items() if path.is_file()}


def read(path: Path) -> DecisionFile:
    """The result is cached and shared, so it must not be changed."""
    try:
        return _parse(path.read_bytes(), path)[0]
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}") from None


def edit(folder: Path, marker: str, edits: Mapping[TableKey, Edit]) -> None:
    """Apply all the edits to a marker's file, or none. They are on disk when this returns.

    The file is read again under its own lock, so two writers never undo each other, and a regrade
    doesn't block them. A table is made if it is missing, and removed if it is left empty.
    """
    from filelock import FileLock, Timeout

    validate_marker(marker)
    path = paths(folder).get(marker, folder / file_name(marker))
    try:
        with FileLock(folder / RESULTS_MARKER / f"marks-{marker}.lock", _LOCK_WAIT_SECONDS):
            old = path.read_bytes() if path.exists() else b"format = 1\n"
            _, sections, positions = _parse(old, path)
            sections = list(sections)
            for key, change in edits.items():
                position = positions.get(key, positions.get(None))
                if position is not None:
                    sections[position] = _edit_section(sections[position], key, change)
                elif added := _edit_section("", key, change):
                    sections.append(f"\n{added}")
            new = "".join(sections).encode()
            new = new.replace(b"\n", b"\r\n") if b"\r\n" in old else new
            _parse(new, path)  # Never write what can't be read back.
            _replace_durably(path, new)
    except Timeout:
        raise UsageError(f"another program is writing {path}. Try again") from None
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}") from None


@lru_cache(maxsize=32)
def _parse(content: bytes, path: Path) -> _Parsed:
    document = text.decode(content).removesuffix("\n")
    sections = [f"{section}\n" for section in _SECTION_START.split(f"\n{document}")]
    sections[0] = sections[0][1:]  # without the line end that was put before the document
    # A split inside a multi-line string or array leaves it unclosed, which is an error here.
    with suppress(ValueError, AssignmentError, RecursionError):
        return _join(sections)
    try:
        whole = schema.validate(DecisionFile, tomllib.loads(document), path)
    except tomllib.TOMLDecodeError as error:
        if conflict := _CONFLICT_MARKER.search(document):
            line = document.count("\n", 0, conflict.start()) + 1
            raise UsageError(
                f"{path} has a git merge conflict at line {line}. Keep the right lines, and remove "
                "those that start with <<<<<<<, ======= and >>>>>>>"
            ) from None
        cause = toml_errors.explain(document, error)
        raise UsageError(f"{path} is not valid TOML: {cause}") from None
    except RecursionError:
        raise UsageError(f"{path} is not valid TOML: it is nested too deeply") from None
    if _INLINE_KIND.search(document):
        return whole, [f"{document}\n"], {None: 0}
    return whole, [f"{document}\n"], {key: 0 for key, _ in _tables_of(whole)}


def _join(sections: list[str]) -> _Parsed:
    """Raises ValueError if the sections don't stand alone."""
    whole = DecisionFile()
    positions: dict[TableKey | None, int] = {}
    for position, section in enumerate(sections):
        for key, table in _parse_section(section):
            if key in positions or (position == 0 and _INLINE_KIND.search(section)):
                raise ValueError(key)
            positions[key] = position
            if key == SHARE:
                whole.share = table
            else:
                getattr(whole, key[0])[key[1]] = table
    return whole, sections, positions


@lru_cache(maxsize=50_000)
def _parse_section(section: str) -> list[tuple[TableKey, Any]]:
    return _tables_of(schema.validate(DecisionFile, tomllib.loads(section)))


def _tables_of(file: DecisionFile) -> list[tuple[TableKey, Any]]:
    tables = [((kind, id), table) for kind in _KINDS for id, table in getattr(file, kind).items()]
    return [*tables, (SHARE, file.share)] if file.share else tables


def _edit_section(section: str, key: TableKey, change: Edit) -> str:
    import tomlkit

    # The comments at a section's end are about the next table, so new keys go before them.
    lines = section.split("\n")[:-1]
    end = len(lines)
    while end and re.fullmatch(r"""\s*(#(?!.*(\"\"\"|''')).*)?""", lines[end - 1]):
        end -= 1
    document = tomlkit.parse("".join(f"{line}\n" for line in lines[:end]))
    parent: Any = document
    kind, name = key
    if key == SHARE:
        name = kind
    else:
        parent = document.setdefault(kind, tomlkit.table(is_super_table=True))
    if name not in parent:
        is_inline = isinstance(parent, tomlkit.items.InlineTable)
        parent[name] = tomlkit.inline_table() if is_inline else tomlkit.table()
    change(parent[name])
    if not parent[name] and "#" not in "".join(lines[:end]):
        del parent[name]
    edited = tomlkit.dumps(document).rstrip("\n")
    return "".join(f"{line}\n" for line in ([edited] if edited else []) + lines[end:])


def _replace_durably(path: Path, content: bytes) -> None:
    path = path.resolve()  # It may be a link into a shared folder.
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    with suppress(OSError):
        shutil.copymode(path, draft)
    draft.replace(path)
    with suppress(OSError):  # Windows and some network file systems can't sync a folder.
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
