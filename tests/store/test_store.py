"""A damaged database never blocks a run, and never gives back anything that wasn't stored."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT

from grader.common.errors import UsageError
from grader.store import results_folder as store
from grader.store.database import Database

PAGE_SIZE = 4096
FILE = Path("out/.grader/results.sqlite")
TABLES = {
    "results": {f"key-{n}": b"passed %d " % n * 20 for n in range(40)},
    "pictures": {"a.png": random.Random(0).randbytes(3 * PAGE_SIZE)},
    "pages": {"index.html": b"abc"},
    "memory": {'"ada"': b'{"score": "2"}'},
}


def contents(database):
    return {table: database.read(table, database.names(table)) for table in TABLES}


def fill(database):
    for table, values in TABLES.items():
        database.write(table, values)


@pytest.fixture
def sound():
    """The bytes of a database that holds `TABLES`."""
    FILE.parent.mkdir(parents=True)
    with closing(Database(FILE)) as database:
        fill(database)
    return FILE.read_bytes()


def damaged_versions(sound):
    rng = random.Random(1)
    for start in range(0, len(sound), PAGE_SIZE):
        end = start + PAGE_SIZE
        yield sound[:start] + bytes(PAGE_SIZE) + sound[end:]
        yield sound[: end - 30] + rng.randbytes(10) + sound[end - 20 :]
        yield sound[: start + 100]


def test_damage_to_any_page_before_a_run(sound):
    for damaged in damaged_versions(sound):
        FILE.write_bytes(damaged)
        with closing(Database(FILE)) as database:
            found = contents(database)
            assert all(found[table].items() <= TABLES[table].items() for table in TABLES)
            assert not found["results"] or found["pictures"]
            fill(database)
        with closing(Database(FILE)) as database:
            assert contents(database) == TABLES


def test_damage_to_any_page_during_a_run(sound):
    for damaged in damaged_versions(sound):
        FILE.write_bytes(sound)
        with closing(Database(FILE)) as database:
            database._saved.execute("PRAGMA shrink_memory")  # as when the file outgrows the cache
            FILE.write_bytes(damaged)
            fill(database)
            assert contents(database) == TABLES


def test_the_last_scores_outlast_damage_to_the_results(sound):
    FILE.write_bytes(sound.replace(b"passed 7", b"passed 8"))
    with store.open_folder(Path("out"), []) as folder:
        assert folder.reusable(["key-7"]) == set()
        assert folder.recall("ada") == {"score": "2"}


def test_the_scores_of_format_1_are_remembered():
    shutil.copytree(ROOT / "tests/format1/world/results", "out")
    with closing(sqlite3.connect(FILE)) as old:
        stored = {json.loads(k): json.loads(v) for k, v in old.execute("SELECT * FROM memory")}
    for _ in range(2):
        with store.open_folder(Path("out"), []) as folder:
            assert {name: folder.recall(name) for name in folder.remembered_names()} == stored


def test_a_newer_format_is_left_alone(sound):
    with closing(sqlite3.connect(FILE)) as newer:
        newer.execute("PRAGMA user_version = 99")
    before = FILE.read_bytes()
    with pytest.raises(UsageError, match="newer version"), store.open_folder(Path("out"), []):
        pass
    assert FILE.read_bytes() == before


@pytest.mark.parametrize(
    ("fresh", "words"), [(False, "command resumes"), (True, "without --fresh")]
)
def test_ctrl_c_says_how_to_resume(fresh, words):
    def interrupted_run():
        with store.open_folder(Path("out"), []) as folder:
            Path("out", store.UNFINISHED).touch()
            if fresh:
                folder.forget_results()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        interrupted_run()
    assert words in stopped.value.__notes__[0]


def test_a_page_that_never_reached_its_place_is_written_again(tmp_path, monkeypatch):
    def publish(version):
        with store.open_folder(tmp_path / "out", ["pages"]) as folder:
            folder.page("pages/a.html", version, version.encode)

    def interrupt(*_):
        raise KeyboardInterrupt

    publish("old")
    with monkeypatch.context() as patch:
        patch.setattr(type(tmp_path), "replace", interrupt)
        with pytest.raises(KeyboardInterrupt):
            publish("new")
    publish("new")
    assert (tmp_path / "out/pages/a.html").read_text() == "new"
    assert not (tmp_path / "out/edited").exists()
