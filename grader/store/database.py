"""A crash-safe SQLite key-value store in the results folder.

`ResultsFolder` keeps its results here. Damage to the file never stops a run, because the
file is read only once, at the start, into a private copy. After that it is only written to, and
if a write finds it damaged, it is made again from the copy.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from grader.common.errors import UsageError

FORMAT = 2  # Format 1 had no checksums.
Table = Literal["results", "pictures", "pages", "memory"]
_TABLES: tuple[Table, ...] = "results", "pictures", "pages", "memory"
# Errors caused by the environment, such as a full disk. Any other error means corruption.
_MACHINE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_NOMEM", "SQLITE_BUSY")
_READ_ERRORS = ("SQLITE_IOERR_READ", "SQLITE_IOERR_SHORT_READ")


class _CorruptionError(Exception):
    """The file can be read, but it doesn't hold what was written."""


# A damaged table definition is quoted in SQLite's message, which then may not be UTF-8.
_FAILURES = sqlite3.DatabaseError, UnicodeDecodeError, _CorruptionError


class Database:
    """One run's use of the database file. The caller holds the folder's lock."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._copy = sqlite3.connect("")  # SQLite keeps this in a temporary file with no name.
        self._copy.execute("PRAGMA journal_mode = OFF")
        for table in _TABLES:
            self._copy.execute(f"CREATE TABLE {table} (name TEXT PRIMARY KEY, value, checksum)")
        self._copy.execute(f"PRAGMA user_version = {FORMAT}")
        self._saved = sqlite3.connect(file, timeout=0.05)
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._saved.close()
        self._copy.close()

    def names(self, table: Table) -> list[str]:
        return [name for (name,) in self._copy.execute(f"SELECT name FROM {table}")]

    def read(self, table: Table, names: Sequence[str]) -> dict[str, bytes]:
        """Look up these names. Missing ones are omitted."""
        query = f"SELECT name, value FROM {table} WHERE name IN (SELECT value FROM json_each(?))"
        return dict(self._copy.execute(query, [json.dumps(names)]))

    def write(self, table: Table, values: Mapping[str, bytes], remove: Iterable[str] = ()) -> None:
        """Delete the `remove` names and store the values, in one transaction."""
        removed = [[name] for name in remove]
        rows = [(name, value, _checksum(name, value)) for name, value in values.items()]

        def change(connection: sqlite3.Connection) -> None:
            with connection:
                connection.executemany(f"DELETE FROM {table} WHERE name = ?", removed)
                connection.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?)", rows)

        if not rows and not removed:
            return
        change(self._copy)
        try:
            change(self._saved)
        except _FAILURES as error:
            _reraise_unless_corruption(error)
            self._rewrite_file()

    def _load(self) -> None:
        """Fill the copy from the file. If the file is new, old or damaged, write it afresh."""
        version = 0
        try:
            self._saved.execute("PRAGMA locking_mode = EXCLUSIVE")
            (version,) = self._saved.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                folder = self._file.parents[1]
                raise UsageError(f"{folder} was written by a newer version of the grader")
            if version == FORMAT:
                self._load_everything()
                return
        except _FAILURES as error:
            _reraise_unless_corruption(error)

        # Results can be recomputed, and format 1's came from an older grader. The other tables
        # hold the score history and the list of generated pages: salvage what can be read.
        with self._copy:
            self._copy.execute("DELETE FROM results")
            self._copy.execute("DELETE FROM pictures")
        for table in "pages", "memory":
            with suppress(*_FAILURES):
                self._load_table(table, version)
        self._rewrite_file()

    def _load_everything(self) -> None:
        if self._saved.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise _CorruptionError
        for table in _TABLES:
            self._load_table(table, FORMAT)
        self._enable_wal()

    def _load_table(self, table: str, version: int) -> None:
        """Copy the table's rows, as far as the first one that is damaged."""
        stored = self._saved.execute(f"SELECT * FROM {table}")
        rows = _rows_of_format_1(table, stored) if version == 1 else _checked_rows(stored)
        try:
            self._copy.executemany(f"REPLACE INTO {table} VALUES (?, ?, ?)", rows)
        finally:
            self._copy.commit()
            stored.close()

    def _rewrite_file(self) -> None:
        self._saved.close()
        for ending in "", "-wal", "-shm", "-journal":
            Path(f"{self._file}{ending}").unlink(missing_ok=True)
        self._saved = sqlite3.connect(self._file)
        self._saved.execute("PRAGMA locking_mode = EXCLUSIVE")
        self._copy.backup(self._saved)
        self._enable_wal()

    def _enable_wal(self) -> None:
        """With these settings a write is quick, and a crash loses at most the last few."""
        self._saved.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")


def _checksum(name: str, value: bytes) -> int:
    """A row's checksum. SQLite detects corruption of its structure, but not of stored values."""
    return zlib.crc32(value, zlib.crc32(name.encode()))


def _checked_rows(stored: sqlite3.Cursor) -> Iterator[tuple[str, bytes, int]]:
    for row in stored:
        match row:
            case str(name), bytes(value), checksum if checksum == _checksum(name, value):
                yield name, value, checksum
            case _:
                raise _CorruptionError


def _rows_of_format_1(table: str, stored: sqlite3.Cursor) -> Iterator[tuple[str, bytes, int]]:
    for row in stored:
        match row:
            case str(name), str(value) if table == "pages" or (_is_json(name) and _is_json(value)):
                yield name, value.encode(), _checksum(name, value.encode())
            case _:
                raise _CorruptionError


def _is_json(stored: str) -> bool:
    try:
        json.loads(stored)
    except ValueError:
        return False
    return True


def _reraise_unless_corruption(error: Exception) -> None:
    """Re-raise an environment error, such as a full disk. Return if it means file corruption."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(_MACHINE_ERRORS) and name not in _READ_ERRORS:
        raise error
