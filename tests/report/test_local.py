"""The folder of a self-check never loses a file that the grader didn't write."""

import os
import shutil
from pathlib import Path

import pytest
from support import ROOT, write

from grader.common.errors import UsageError
from grader.report import local

OLD_RESULTS = ROOT / "tests/format1/function/results"


def visible(folder):
    return sorted(name for name in os.listdir(folder) if not name.startswith("."))


def test_only_what_the_grader_wrote_is_cleared_away():
    folder = write("out", {"photo-0123456789ab.png": "mine"})
    local.write(local.prepare(folder), {"a.png": b"1", "b.png": b"2", local.PAGE: b"3"})
    write(folder, {"b.png": "I drew on this"})
    local.prepare(folder)
    assert visible(folder) == ["b.png", "photo-0123456789ab.png"]


def test_the_users_own_page_or_picture_is_not_overwritten():
    folder = write("out", {local.PAGE: "mine", "a.png": "mine"})
    with pytest.raises(UsageError, match=r"feedback\.html is not the grader's"):
        local.prepare(folder)
    with pytest.raises(UsageError, match=r"a\.png is not the grader's"):
        local.write(folder, {"a.png": b"ours"})
    assert [path.read_text() for path in folder.iterdir()] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["grader-report", "elsewhere"])
def test_a_folder_of_the_first_release_is_taken_over(name):
    shutil.copytree(OLD_RESULTS / "pictures", name)
    shutil.copy(OLD_RESULTS / "feedback/made-up-blue.html", Path(name, local.PAGE))
    write(name, {"photo-0123456789ab.png": "mine"})
    local.prepare(Path(name))
    assert visible(name) == ["photo-0123456789ab.png"]


def test_the_pictures_of_a_results_folder_are_not_a_checks():
    shutil.copytree(OLD_RESULTS / "pictures", "pictures")
    assert visible(local.prepare(Path("pictures"))) == visible(OLD_RESULTS / "pictures")
