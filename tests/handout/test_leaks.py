"""Nothing that a teacher names can carry a secret into a kit, or the reference to Gradescope."""

import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from support import ROOT, needs_linux, run, write, zipped
from wheel.wheelfile import WheelFile

from grader import cli
from grader.common.errors import AssignmentError
from grader.handout import kit, packing
from grader.loading import load as loading

STORED = ROOT / "tests/format1/function"
REFERENCE = (STORED / "assignment/solution.py").read_text("utf-8")
OPENS = "from pathlib import Path\ndef later():\n    return open(Path(__file__).parent / {!r})"


@pytest.fixture(autouse=True)
def _an_assignment(_work_apart):
    shutil.copytree(STORED / "assignment", "a")


def change(old, new):
    config = Path("a/assignment.toml")
    config.write_text(config.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("expected", "hidden case"),
        ("expected/recording.json", "the recorded answer to the hidden case"),
        ("expected/hidden-square.negative.png", "an answer to the hidden case"),
        ("expected/mistakes", "an answer to the hidden case"),
        ("notes", "an input of the hidden case"),
        ("assignment.toml", "the tables of hidden cases"),
        ("mistakes.toml", "the known mistakes"),
        ("generator.py", "the generator"),
        ("solution.py", "the reference"),
    ],
)
@pytest.mark.parametrize("way", ["handout", "hook"])
def test_a_secret_is_refused(name, words, way):
    if way == "handout":
        change('"extras"', f'"{name}"')
    elif Path("a", name).is_dir():  # No public case opens a file in it, so the kit gets none.
        write("a", {"hooks.py": OPENS.format("nothing")})
        usual = packing.pack(loading.load("a"), for_students=True)
        write("a", {"hooks.py": OPENS.format(name)})
        given = packing.pack(loading.load("a"), for_students=True)
        assert given | {"assignment/hooks.py": b""} == usual | {"assignment/hooks.py": b""}
        return
    else:
        write("a", {"hooks.py": OPENS.format(name)})
    if way == "hook" and name in ("assignment.toml", "expected/recording.json"):
        # In the kit, the hook finds the kit's own file of that name.
        assert b"hidden-square" not in kit.build(loading.load("a"))[f"assignment/{name}"]
        return
    with pytest.raises(AssignmentError, match=f"would give away .*{words}"):
        kit.build(loading.load("a"))


@pytest.mark.parametrize(
    "content",
    [
        f"# Sample solution\n{REFERENCE}".replace("\n", "\r\n").encode("utf-16"),
        zipped({"inside.py": REFERENCE}),
        b'case = [{ name = "last year\'s", hidden = true }]',
        (STORED / "results/results.json").read_bytes(),
    ],
    ids=["saved again", "zipped", "old tables", "results"],
)
def test_a_secret_is_refused_under_any_name(content):
    write("a", {"extras/innocent": content})
    with pytest.raises(AssignmentError, match=r"would give away .*extras/innocent"):
        kit.build(loading.load("a"))


def test_the_answer_to_a_public_case_may_be_handed_out():
    change('"extras"', '"expected/one-note.words.txt"')
    assert "one-note.words.txt" in kit.build(loading.load("a"))


@pytest.mark.parametrize(
    "hooks", ["def later():\n    import solution", OPENS.format("solution.py")]
)
def test_the_reference_never_reaches_gradescope(hooks):
    write("a", {"hooks.py": hooks})
    with pytest.raises(AssignmentError, match="zip would give away the reference"):
        cli.run(["gradescope", "a", "out.zip"])
    assert not Path("out.zip").exists()


def test_gradescope_gets_the_hooks_data_and_a_warning_about_memory(capsys):
    hooks = '"""Differs\nfrom solution."""\n' + OPENS.format("extras/advice.txt")
    write("a", {"hooks.py": hooks})
    change("memory_mb = 400", "memory_mb = 2000")
    cli.run(["gradescope", "a", "out.zip"])
    assert "2000 MB of memory" in capsys.readouterr().err
    with ZipFile("out.zip") as archive:
        archive.extractall("source")
    assert Path("source/assignment/extras/advice.txt").exists()
    assert not Path("source/assignment/solution.py").exists()
    with WheelFile(*Path("source/harness").iterdir()) as built:
        assert built.testzip() is None  # This checks each file against the wheel's RECORD.


def test_a_kit_works_in_a_folder_with_brackets_and_its_hooks_find_their_files():
    hooks = "from words import said\ndef explain_image(*args):\n    return said.TEXT"
    said = "from pathlib import Path\nTEXT = Path(__file__).with_name('said.txt').read_text()"
    write("a", {"hooks.py": hooks, "words/said.py": said, "words/said.txt": "Mind the blue."})
    cli.run(["handout", "a", "Lab [1]"])
    shutil.rmtree("a")
    shutil.copy(STORED / "submissions/made-up-blue/summary.py", "Lab [1]")
    output = run(sys.executable, "-m", "pytest", cwd="Lab [1]", status=1)
    assert "2 failed" in output
    assert "Mind the blue." in output


@needs_linux
def test_earlier_results_on_gradescope_are_out_of_reach_while_grading():
    earlier = '{"previous_submissions": ["50% of the hidden cases"]}\n'
    stand_in = "#!/bin/sh\ncat submission_metadata.json 2>/dev/null\necho graded"
    files = {"source/failure.json": "{}", "submission_metadata.json": earlier}
    files["run_autograder"] = packing.template("run_autograder", time_scale="1")
    write("root", files | {"venv/bin/python": stand_in})
    Path("root/venv/bin/python").chmod(0o755)
    assert run("bash", "run_autograder", cwd="root") == "graded\n"
    assert Path("root/submission_metadata.json").read_text() == earlier
