"""A results folder: its database of results, its lock, and the files that are the grader's."""

import json
import os
import random
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from grader.common import text
from grader.common.errors import GraderError, UsageError
from grader.common.results import Verdict
from grader.engine.graded import Graded
from grader.intake.reading import RESULTS_MARKER

FORMAT = 1
UNFINISHED = f"{RESULTS_MARKER}/unfinished"  # there while the reports lag behind the results
_TABLES = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, reusable INTEGER, graded TEXT);
CREATE TABLE IF NOT EXISTS pictures (name TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS pages (path TEXT PRIMARY KEY, made_from TEXT);
CREATE TABLE IF NOT EXISTS memory (name TEXT PRIMARY KEY, value TEXT);
"""


@contextmanager
def open_folder(path: Path, names: Sequence[str]) -> Iterator["ResultsFolder"]:
    """Lock the folder, and claim `names` in it. A full disk is reported, and loses nothing."""
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file, not a folder")
    try:
        _check_free(path, names)
        (path / RESULTS_MARKER).mkdir(parents=True, exist_ok=True)
        database = _connect(path / RESULTS_MARKER / "results.sqlite")
        try:
            folder = ResultsFolder(path, database)
            folder.claim(names)
            yield folder
        finally:
            database.close()
    except (PermissionError, NotADirectoryError) as error:
        raise UsageError(f"can't write {error.filename}: {error.strerror}") from error
    except BrokenPipeError:
        raise
    except (OSError, sqlite3.Error) as error:
        raise GraderError(
            f"can't write to {path}: {error}. What was graded is kept: "
            "once that is put right, the same command goes on from here"
        ) from error


def _owned(path: Path) -> list[str]:
    listing = path / RESULTS_MARKER / "owned.txt"
    return listing.read_text("utf-8").splitlines() if listing.is_file() else []


def _check_free(path: Path, names: Sequence[str]) -> None:
    # Ownership is read last: another run may be starting here, and it claims before it writes.
    present = {name for name in names if os.path.lexists(path / name)}
    for name in sorted(present.difference(_owned(path))):
        raise UsageError(
            f"{path / name} is not the grader's, and won't be overwritten. "
            "Move it, or choose another folder"
        )


def _connect(file: Path, tries: int = 4) -> sqlite3.Connection:
    """The database's own lock keeps a second run out, and ends when its process does."""
    database = sqlite3.connect(file, timeout=0.05, isolation_level="IMMEDIATE")
    try:
        database.executescript("BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT")
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise UsageError(f"{file.parents[1]} was written by a newer version of the grader")
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            f"BEGIN; {_TABLES} PRAGMA user_version = {FORMAT}; COMMIT"
        )
    except sqlite3.Error as error:
        database.close()
        busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
        if busy and not tries:
            raise UsageError(f"another run is using {file.parents[1]}. Wait for it") from None
        if busy:
            time.sleep(random.uniform(0, 0.1))  # Two that start together must not both give way.
        elif tries and error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            file.replace(file.with_suffix(".damaged"))  # All that it held can be worked out again.
            file.with_name(f"{file.name}-wal").unlink(missing_ok=True)
        else:
            raise
        return _connect(file, tries - 1)
    return database


class ResultsFolder:
    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database
        self._pages: dict[str, str] = dict(database.execute("SELECT * FROM pages"))
        self._current: set[str] = set()

    def reusable(self, keys: Sequence[str]) -> set[str]:
        return {key for key, reusable in self._select("reusable", keys) if reusable}

    def get(self, keys: Sequence[str]) -> list[Graded]:
        stored = dict(self._select("graded", keys))
        return [Graded.from_json(stored[key]) for key in keys]

    def put(self, results: dict[str, Graded]) -> None:
        with self._database:
            for key, graded in results.items():
                row = key, graded.verdict is not Verdict.ERROR, graded.to_json()
                self._database.execute("REPLACE INTO results VALUES (?, ?, ?)", row)
                self._database.executemany(
                    "REPLACE INTO pictures VALUES (?, ?)", graded.pictures.items()
                )

    def forget_results(self) -> None:
        with self._database:
            self._database.execute("DELETE FROM results")

    def picture(self, name: str) -> bytes:
        query = "SELECT content FROM pictures WHERE name = ?"
        return bytes(self._database.execute(query, [name]).fetchone()[0])

    def recall(self, name: str) -> Any:
        """What the last complete run asked to have remembered."""
        query = "SELECT value FROM memory WHERE name = ?"
        row = self._database.execute(query, [json.dumps(name)]).fetchone()
        return json.loads(row[0]) if row else None

    def remembered_names(self) -> list[str]:
        return [json.loads(name) for (name,) in self._database.execute("SELECT name FROM memory")]

    def remember(self, values: Mapping[str, str]) -> None:
        """Replace all that is remembered. The values are JSON."""
        with self._database:
            self._database.execute("DELETE FROM memory")
            rows = ((json.dumps(name), value) for name, value in values.items())
            self._database.executemany("INSERT INTO memory VALUES (?, ?)", rows)

    def claim(self, names: Sequence[str]) -> None:
        _check_free(self.path, names)
        if not set(names) <= set(owned := _owned(self.path)):
            with self.writing(f"{RESULTS_MARKER}/owned.txt") as file:
                file.write("\n".join(sorted({*owned, *names})).encode())

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """The file appears whole or not at all."""
        draft = self.path / RESULTS_MARKER / f"{name.rpartition('/')[2]}.draft"
        try:
            with draft.open("wb") as file:
                yield file
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            draft.replace(self.path / name)
        finally:
            draft.unlink(missing_ok=True)

    def page(self, name: str, made_from: str, render: Callable[[], bytes]) -> None:
        """Write a file, unless the one that is there was made from the same things."""
        self._current.add(name)
        if self._pages.get(name) == made_from and os.path.exists(os.path.join(self.path, name)):
            return
        if name in self._pages:
            self._note_page(name, "")  # If this run dies now, the file is of unknown age.
        with self.writing(name) as file:
            file.write(render())
        self._note_page(name, made_from)

    def replace_group(self, group: str, files: Mapping[str, bytes]) -> None:
        """Write these files, and remove those that were last written for the same purpose."""
        earlier = {name for name, made_from in self._pages.items() if made_from.startswith(group)}
        for name, content in files.items():
            self.page(name, group + text.digest(content), partial(bytes, content))
        self._remove(earlier - self._current)

    def remove_old_pages(self, folders: tuple[str, ...]) -> None:
        """Those of students, and of failures, that are no longer there."""
        self._remove(n for n in self._pages.keys() - self._current if n.startswith(folders))

    def _remove(self, names: Iterable[str]) -> None:
        with self._database:
            for name in names:
                (self.path / name).unlink(missing_ok=True)
                self._database.execute("DELETE FROM pages WHERE path = ?", [name])

    def _note_page(self, name: str, made_from: str) -> None:
        with self._database:
            self._database.execute("REPLACE INTO pages VALUES (?, ?)", [name, made_from])
        self._pages[name] = made_from

    def _select(self, column: str, keys: Sequence[str]) -> Iterable[tuple[str, Any]]:
        query = f"SELECT key, {column} FROM results WHERE key IN (SELECT value FROM json_each(?))"
        return self._database.execute(query, [json.dumps(keys)]).fetchall()
