"""The wheel, the student's kit and the Gradescope zip, each installed as a new user would."""

import json
import os
import shutil
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from support import IDENTITY, ROOT, grader, make_assignment, needs_kernel, needs_linux, run, write

from grader.loading import load as loading

SAMPLES = ROOT / "submissions"
needs_uv = pytest.mark.skipif(
    not shutil.which("uv") and not os.environ.get("CI"), reason="needs uv"
)


def install(folder, *what, cwd=None):
    run("uv", "venv", "--no-project", "--python", sys.executable, folder, cwd=folder.parent)
    run("uv", "pip", "install", "--python", folder, *what, cwd=cwd or folder.parent)
    return folder / ("Scripts" if os.name == "nt" else "bin")


@pytest.fixture(scope="module", autouse=True)
def _keep_bytecode():
    """An installed module is compiled when it is first imported. Most of them never are."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The commands of a TA who installed a wheel."""
    folder = tmp_path_factory.mktemp("installed")
    run("uv", "build", "--wheel", "--out-dir", folder, ROOT)
    return install(folder / "venv", *folder.glob("*.whl"))


@pytest.fixture(scope="module")
def kits(tmp_path_factory, installed):
    folder = tmp_path_factory.mktemp("kits") / "à la carte"
    for name in "dungeon", "skumleskogen":
        run(installed / "grader", "handout", name, folder / name, cwd=folder.parent)
    return folder, install(folder / "venv", "-r", "requirements.txt", cwd=folder / "dungeon")


@pytest.fixture
def kit(kits, tmp_path):
    def copy(name, student=None):
        folder = Path(shutil.copytree(kits[0] / name, tmp_path / "my café"))
        for file in (SAMPLES / name / student).iterdir() if student else ():
            shutil.copy(file, folder)
        os.chdir(folder)
        return kits[1]

    return copy


@needs_uv
@needs_kernel
def test_an_installed_grader_works_and_keeps_its_answers_from_submissions(installed):
    said = run(
        installed / "grader", "grade", "dungeon", SAMPLES / "dungeon/careful", "--out", "out"
    )
    assert "51/51" in said
    (answers,) = installed.parent.glob("lib/*/site-packages/grader/bundled/testcases")
    make_assignment("a")
    line = f"open('{answers}/dungeon/expected/recording.json')"
    write(".", {"s.py": f"import PIL.Image\ndef f(x):\n    {line}\n    return x"})
    assert "PermissionError" in run(installed / "grader", "check", "a", "s.py", status=1)


def contents(name, data):
    yield name, data
    if zipfile.is_zipfile(BytesIO(data)):
        with zipfile.ZipFile(BytesIO(data)) as archive:
            for member in archive.namelist():
                yield from contents(f"{name}/{member}", archive.read(member))


@needs_uv
@pytest.mark.parametrize("name", ["dungeon", "skumleskogen"])
def test_a_kit_holds_no_secret(kits, name):
    files = [p for p in (kits[0] / name).rglob("*") if p.is_file()]
    everything = dict(item for p in files for item in contents(p.as_posix(), p.read_bytes()))
    assert any(path.endswith(".whl/grader/cli/__init__.py") for path in everything)
    secrets = [b"def hidden_cases"]
    for bundled in "dungeon", "skumleskogen":
        (assignment,) = loading.load(bundled).exercises
        lines = assignment.reference.read_text().splitlines()
        lines += [
            line for m in assignment.mistakes for _, new in m.patch for line in new.splitlines()
        ]
        secrets += [line.strip().encode() for line in lines if len(line.strip()) > 45]
        for case in assignment.cases[len(assignment.public_cases) :]:
            expected = assignment.expected[case.name].reference.files
            secrets += [case.name.encode(), *case.inputs.values(), *expected.values()]
    assert [(path, s[:60]) for path, data in everything.items() for s in secrets if s in data] == []


@needs_uv
@pytest.mark.parametrize("name", ["dungeon", "skumleskogen"])
@pytest.mark.slow
def test_the_starter_runs_anywhere_and_fails_kindly(kit, name):
    commands = kit(name)
    assert "This is still the starter" in run(commands / "pytest", status=1)
    run(sys.executable, "-S", loading.load(name).hand_in)


@needs_uv
def test_a_right_solution_passes_with_little_installed(kit):
    commands = kit("dungeon", "careful")
    assert "38 passed" in run(commands / "pytest")
    assert "1 of 1 case passed" in run(commands / "grader", "check", "--case", "tie", "--portable")
    assert "No module" in run(commands / "python", "-c", "import hypothesis", status=1)
    trial = "import program01 as p; print(p.ex1('assignment/maps/tie.png', 'o.png', 51, 63, 6))"
    assert "(9, 0, 3)" in run(sys.executable, "-S", "-c", trial)


@needs_uv
@pytest.mark.parametrize(
    ("name", "student"), [("dungeon", "dies-at-zero"), ("skumleskogen", "no-nose")]
)
@pytest.mark.slow
def test_verdicts_and_hints_are_the_tas(kit, name, student):
    commands, file = kit(name, student), loading.load(name).hand_in
    theirs = run(commands / "grader", "check", status=1, PYTHONIOENCODING="cp1252")
    ours = grader("check", name, file, status=1)
    assert theirs == ours.replace(f"check {name} {file} ", "check ")  # how to run one case again
    assert "Hint: This is what you get" in theirs
    assert Path(theirs.split("Picture: ")[1].splitlines()[0]).is_file()


def test_debugging_runs_in_process_and_gives_no_score():
    make_assignment("a", "[rules]\nimports = []")
    write(
        ".",
        {"s.py": "import sys\ndef f(x):\n    print('argparse' in sys.modules, '漢')\n    return x"},
    )
    said = grader("check", "a", "s.py", "--debug", PYTHONIOENCODING="cp1252")
    assert "True \\u6f22" in said
    assert "expected result" in said
    assert "points" not in said
    script = SAMPLES / "skumleskogen/forgets-to-leave/oving10.py"
    write(".", {"t.py": script.read_text().replace("0.5", "0")})
    said = grader("check", "skumleskogen", "t.py", "--debug", "--case", "stench", status=1)
    assert "never called gaa_ut()" in said


@pytest.mark.parametrize(
    ("settings", "files"),
    [("", {"hooks.py": "def unused():\n    import solution"}), ('handout = ["data"]', {})],
)
def test_a_kit_that_would_leak_is_refused(settings, files):
    cases = '[[case]]\nname = "a"\nargs = [1]\n'
    cases += '[[case]]\nname = "b"\nhidden = true\nargs = [{ input = "data/x" }]'
    make_assignment("a", settings, IDENTITY, cases, files | {"data/x": "secret"})
    assert "would give away" in grader("handout", "a", "kit", status=2)
    assert not Path("kit").exists()


def test_any_assignment_makes_a_kit():
    solution = "import tool\ndef f(path):\n    return tool.read(path)"
    files = {"lib/t.py": "read = lambda p: open(p).read()", "../shared.txt": "outside"}
    cases = '[[case]]\nname = "a b"\nargs = [{ input = "../shared.txt" }]'
    make_assignment("a", '[provides]\ntool = "lib/t.py"', solution, cases, files)
    grader("handout", "a", "kit")
    Path("shared.txt").unlink()
    assert "still the starter" in grader("check", cwd="kit", status=1)
    write("kit", {"answer.py": solution + "  # mine"})
    grader("check", cwd="kit")
    assert Path("kit/tool.py").exists()


@pytest.mark.skipif(
    not shutil.which("actionlint") and not os.environ.get("CI"), reason="needs actionlint"
)
def test_the_workflow_passes_actionlint():
    grader("handout", make_assignment("a"), "kit")
    assert run("actionlint", "kit/.github/workflows/check.yml") == ""


@needs_uv
@needs_linux
@pytest.mark.slow
def test_gradescope(kits):
    grader("gradescope", "dungeon", "autograder.zip")
    with zipfile.ZipFile("autograder.zip") as archive:
        archive.extractall("autograder/source")
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert not any("program01" in name for name in archive.namelist())
    run("bash", "-n", "autograder/source/setup.sh")
    Path("autograder/venv").symlink_to(kits[1].parent)  # as setup.sh makes it
    shutil.copy("autograder/source/run_autograder", "autograder")
    shutil.copytree(SAMPLES / "dungeon/right-handed", "autograder/submission")
    output = Path("autograder/results/results.json")

    run("bash", "run_autograder", cwd="autograder")
    report = json.loads(output.read_text())
    assert report["score"] == sum(test["score"] for test in report["tests"]) == 33
    hidden = [test for test in report["tests"] if test["name"].startswith("hidden-")]
    assert [test["visibility"] for test in hidden] == ["hidden"] * 13
    assert any("data:image/png;base64," in test["output"] for test in report["tests"])
    assert output.stat().st_size < 1_000_000

    shutil.rmtree("autograder/source/assignment/expected")
    run("bash", "run_autograder", cwd="autograder")
    assert "The grader failed" in output.read_text()
    assert "score" not in output.read_text()
