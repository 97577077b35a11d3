"""assignment.toml, and the recording."""

import shutil
from pathlib import Path

import pytest
from support import IDENTITY, ONE_CASE, grader, make_assignment, write

from grader.common.errors import AssignmentError
from grader.loading import load as loading

HEAD = 'title = "T"\nfile = "a.py"\nfunction = "f"\n'
READS = '[[case]]\nname = "reads"\nargs = [{ input = "in.txt" }]\n'
READER = "def f(path):\n    return open(path).read()\n"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (HEAD + "tilte = 1\n" + ONE_CASE, "unknown key 'tilte'. Did you mean 'title'"),
        (HEAD + ONE_CASE + "tolerance = 0.1", "write compare = { tolerance"),
        (HEAD + ONE_CASE + "seconds = 5", "write limits = { seconds"),
        (HEAD + ONE_CASE + "expected = 1", "finds the expected results"),
        (HEAD + '[case]\nname = "a"', "two pairs of brackets"),
        (HEAD + "[limits]\nsecs = 1\n" + ONE_CASE, "unknown key 'secs' in limits"),
        (HEAD + ONE_CASE + "accept = []", "unknown key 'accept' in case 'only': it belongs"),
        (HEAD + ONE_CASE * 2, "duplicate case 'only'"),
        (HEAD + READS, "no such file: in.txt"),
        (HEAD + '[provides]\nm = "m.py"\n' + ONE_CASE, "no such file: m.py"),
        (HEAD + ONE_CASE + "points = -1", "case 'only' points"),
        (HEAD + ONE_CASE + 'hidden = "no"', "hidden"),
        (HEAD + '[[case]]\nname = "o"\nargs = [{ output = "../x" }]', "relative path"),
        (HEAD + '[[case]]\nname = "d"\nargs = [2020-01-01]', "can't be an argument"),
        (HEAD + '[rules]\nbanned = ["evil"]\n' + ONE_CASE, "'evil' is not one of Python's"),
        (HEAD + "[credit]\nvalue = 0.5\nfiles = 0.6\n" + ONE_CASE, "add up to 1"),
        (
            HEAD + 'world = "w.py"\n[[case]]\nname = "a"\ninput = "w.py"',
            "either `function` or `world`",
        ),
        (HEAD + "format = 2\n" + ONE_CASE, "newer version"),
        (HEAD, "'case' is missing"),
        (HEAD + "[[case]", "not valid TOML.*line 4"),
    ],
)
def test_a_mistake_is_named(config, words):
    with pytest.raises(AssignmentError, match=words):
        loading.load(write("a", {"assignment.toml": config, "w.py": ""}))


@pytest.mark.parametrize(
    "command",
    [
        ["check", "a", "s.py"],
        ["grade", "a", "s.py", "--out", "o"],
        ["record", "a"],
        ["verify", "a"],
        ["hunt", "a", "s.py", "--out", "o"],
        ["handout", "a", "o"],
    ],
)
def test_a_bad_assignment_exits_2(command):
    write(".", {"a/assignment.toml": HEAD + "oops = 1\n" + ONE_CASE, "s.py": IDENTITY})
    assert "oops" in grader(*command, status=2)


def test_bad_usage_exits_2():
    assert "dungeon and skumleskogen" in grader("check", "nothing", "s.py", status=2)
    assert "no such file" in grader("check", "dungeon", "s.py", status=2)
    assert "--out" in grader("grade", "dungeon", ".", status=2)


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_recording_is_reproducible_and_leaves_other_files_alone(bench):
    folder = bench.given_an_image().assignment.folder
    write(folder, {"expected/notes.txt": "mine"})
    before = snapshot(folder)
    grader("record", folder)
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    "change",
    [
        {"in.txt": "other\n"},
        {"solution.py": READER + "# edited"},
        {"m.py": "x = 2"},
        {"expected/recording.json": "{"},
    ],
)
def test_a_stale_recording_is_never_used(change):
    files = {"in.txt": "text\n", "m.py": "x = 1"}
    write(make_assignment("a", '[provides]\nm = "m.py"', READER, READS, files), change)
    with pytest.raises(AssignmentError, match="grader record"):
        loading.load("a")


def test_line_ends_encodings_and_a_missing_reference_make_nothing_stale(bench):
    folder = make_assignment("a", "# è", READER, READS, {"in.txt": "one\ntwo\n"})
    for path, content in snapshot(folder).items():
        path.write_bytes(content.replace(b"\n", b"\r\n"))
    config = folder / "assignment.toml"
    config.write_bytes(config.read_bytes().decode().encode("utf-16"))
    assert bench.using(folder).case(READER).passed
    (folder / "solution.py").unlink()
    assert bench.using(folder).case(READER).passed
    assert "no such file: solution.py" in grader("record", folder, status=2)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("def f(x):\n    return 1 / 0", "ZeroDivisionError"),
        ("def f(x):\n    return [object()]", "can't be compared"),
    ],
)
def test_a_failing_reference_records_nothing(reference, words):
    with pytest.raises(AssignmentError, match=words):
        make_assignment("a", reference=reference)
    assert not Path("a/expected").exists()


def test_files_with_one_name_stay_apart(bench):
    args = '[[{ input = "a/x.txt" }, { input = "b/x.txt" }], { output = "x.txt" }, { k = [1.5] }]'
    solution = (
        "def f(paths, out, d):\n    open(out, 'w')\n    return [open(p).read() for p in paths], d"
    )
    bench.given(
        "",
        solution,
        f'[[case]]\nname = "A/b: <c>"\nargs = {args}',
        {"a/x.txt": "a", "b/x.txt": "b"},
    )
    assert bench.body("open(b, 'w')\nreturn ['a', 'b'], {'k': [1.5]}", "a, b, c").passed


def test_what_format_1_stored_still_opens():
    """tests/format1 is as the first release wrote it. It is never regenerated."""
    shutil.copytree(Path(__file__).parents[1] / "format1", "old")
    grader("export", "junit", "old/results")
    said = grader("grade", "old/assignment", "old/assignment/submissions", "--out", "old/results")
    assert "made-up-wrong  2.5/4" in said
    assert "known mistake: keeps-capitals" in said
    assert "Scores that moved" not in said
