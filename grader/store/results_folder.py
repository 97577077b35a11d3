"""A results folder, open for one command at a time: its stored results, and its files.

`grader grade`, `export` and `hunt` begin with `open_folder`.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from grader.common.errors import GraderError, UsageError
from grader.common.markers import RESULTS_MARKER
from grader.model.judged import JudgedCase
from grader.model.judgement import Verdict
from grader.store.database import Database
from grader.store.folder_files import FolderFiles, require_free

UNFINISHED = f"{RESULTS_MARKER}/unfinished"  # exists until a run has written its reports
# A backup of the `memory` table. Unlike the results, it can't be recomputed.
_MEMORY = f"{RESULTS_MARKER}/memory.json"
_LOCK_WAIT_SECONDS = 1  # The workers of a killed run hold its lock until they exit.


@contextmanager
def open_folder(
    path: Path, names: Sequence[str], warn: Callable[[str], None] = lambda _: None
) -> Iterator["ResultsFolder"]:
    """Lock the folder, and claim `names` in it. A full disk or Ctrl-C loses nothing."""
    from filelock import FileLock, Timeout

    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file, not a folder")
    private = path / RESULTS_MARKER
    try:
        require_free(path, names)
        private.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(private / "lock", timeout=_LOCK_WAIT_SECONDS),
            closing(Database(private / "results.sqlite")) as database,
        ):
            folder = ResultsFolder(path, database, warn)
            folder.claim(names)
            try:
                yield folder
            except KeyboardInterrupt as interrupt:
                if (path / UNFINISHED).exists():
                    interrupt.add_note(f"Stopped. {folder.how_to_resume()}")
                raise  # The command line turns it into exit status 130.
    except Timeout:
        raise UsageError(f"another run is using {path}. Wait for it") from None
    except (PermissionError, NotADirectoryError) as error:
        raise UsageError(f"can't write {error.filename}: {error.strerror}") from error
    except BrokenPipeError:
        raise
    except (OSError, sqlite3.Error) as error:
        raise GraderError(
            f"can't write to {path}: {error}. What was graded is kept: "
            "once that is put right, the same command goes on from here"
        ) from error


class ResultsFolder(FolderFiles):
    """The results of this run and of earlier ones, with the pictures that they name."""

    def __init__(self, path: Path, database: Database, warn: Callable[[str], None]) -> None:
        super().__init__(path, database, warn)
        self._errors: dict[str, bytes] = {}  # The verdict `error` is kept for this run only.
        self._fresh = False
        with suppress(FileNotFoundError, ValueError, msgspec.DecodeError):
            copy = msgspec.json.decode((path / _MEMORY).read_bytes(), type=dict[str, msgspec.Raw])
            lost = copy.keys() - database.names("memory")
            database.write("memory", {name: bytes(copy[name]) for name in lost})

    def reusable(self, keys: Sequence[str]) -> set[str]:
        """The keys that have a cached result."""
        return set(self._database.read("results", keys))

    def get(self, keys: Sequence[str]) -> list[JudgedCase]:
        stored = self._database.read("results", keys)
        return [JudgedCase.from_json(stored.get(key) or self._errors[key]) for key in keys]

    def put(self, results: dict[str, JudgedCase]) -> None:
        cacheable: dict[str, bytes] = {}
        pictures: dict[str, bytes] = {}
        for key, graded in results.items():
            kept_in = self._errors if graded.verdict is Verdict.ERROR else cacheable
            kept_in[key] = graded.to_json()
            pictures |= graded.pictures
        self._database.write("pictures", pictures)  # First, so that no result lacks its picture.
        self._database.write("results", cacheable)

    def forget_results(self) -> None:
        self._database.write("results", {}, remove=self._database.names("results"))
        self._fresh = True

    def picture(self, name: str) -> bytes:
        return self._database.read("pictures", [name])[name]

    def recall(self, name: str) -> Any:
        """Read a value that the last complete run saved with `remember`, or None."""
        key = json.dumps(name)  # A student's id may hold characters that SQLite can't.
        return json.loads(self._database.read("memory", [key]).get(key, b"null"))

    def remembered_names(self) -> list[str]:
        return [json.loads(key) for key in self._database.names("memory")]

    def remember(self, values: Mapping[str, str]) -> None:
        """Replace the whole `memory` table, and its backup file. The values are JSON."""
        rows = {json.dumps(name): value.encode() for name, value in values.items()}
        with self.writing(_MEMORY) as file:
            file.write(msgspec.json.encode({name: msgspec.Raw(row) for name, row in rows.items()}))
        self._database.write("memory", rows, remove=self._database.names("memory"))

    def how_to_resume(self) -> str:
        command = "the same command, without --fresh," if self._fresh else "the same command"
        return f"What was graded is kept, and {command} resumes from here."
