"""The sandbox's self-test, and the machines on which it must hold. Targets are the tests' own."""

import errno
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import (
    GRADER,
    IDENTITY,
    grader,
    make_assignment,
    needs_kernel,
    results,
    run,
    write,
)

from grader import cli
from grader.common.errors import UsageError
from grader.sandbox import Isolation, folders, readable, self_test

pytestmark = needs_kernel
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
PYTEST = sys.executable, "-m", "pytest", "-p", "no:cacheprovider"
HIDDEN_THEN_SHOWN = """
[[case]]
name = "secret"
args = ["hidden-input"]
hidden = true
[[case]]
name = "shown"
args = ["b"]
"""


def with_landlock_answering(answer, *more_calls):
    """A prefix for a command, which makes this kernel's Landlock answer as another's does."""
    calls = ",".join(["landlock_create_ruleset", *more_calls])
    tracing = "strace", "-f", "-qq", "-o", os.devnull, "--seccomp-bpf"
    return *tracing, "-e", f"trace={calls}", "-e", f"inject={calls}:{answer}"


UNCONFINED = with_landlock_answering("error=ENOSYS", "unshare")  # no Landlock, and no jail


@pytest.fixture
def jailed():
    from grader.sandbox.guest import jail

    if not jail.available():
        pytest.skip("needs root, and the right to mount")
    return Isolation("fork", seccomp=True, jail=True)


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        ({"landlock": 0, "jail": False}, "can read the answers"),
        ({"seccomp": False}, "can use the network\n  can start programs"),
        ({"launcher": "portable", "landlock": 0, "jail": False}, "can read and change your files"),
    ],
)
def test_the_proof_names_what_is_missing(missing, words):
    self_test.require(Isolation.detect())
    with pytest.raises(UsageError, match=f"(?s){words}.*--no-require-isolation"):
        self_test.require(replace(Isolation.detect(), **missing))


def test_the_proof_believes_the_guest_and_not_the_kernels_claim(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    too_many = [*readable.readable_paths([]), str(tmp_path)]
    monkeypatch.setattr("grader.sandbox.forking.readable_paths", lambda _hidden: too_many)
    with pytest.raises(UsageError, match="can read the answers"):
        self_test.require(Isolation.detect())


def test_the_proof_fails_if_right_work_would(monkeypatch):
    monkeypatch.setattr(folders, "populate", lambda *_: None)
    with pytest.raises(UsageError, match="can't use the files in its own folder"):
        self_test.require(Isolation.detect())


@needs_strace
@pytest.mark.parametrize(
    ("command", "status", "waiver"),
    [
        ([*GRADER, "grade", "a", "class", "--out=out"], 2, "--no-require-isolation"),
        ([*GRADER, "grade", "a", "class", "--out=out"], 2, "--portable"),
        (
            [*GRADER, "hunt", "a", "class/s/answer.py", "--out=out", "--seconds=1"],
            2,
            "--no-require-isolation",
        ),
        ([*PYTEST, "--assignment=a", "--submission=class"], 4, "--grader-no-require-isolation"),
    ],
)
def test_other_peoples_code_runs_unconfined_only_when_asked(command, status, waiver):
    make_assignment("a", cases=HIDDEN_THEN_SHOWN)
    write("class", {"s/answer.py": IDENTITY})
    assert "nothing was graded" in run(*UNCONFINED, *command, status=status)
    assert not Path("out").exists()
    run(*UNCONFINED, *command, waiver)


@needs_strace
def test_a_students_own_check_needs_no_isolation():
    make_assignment("a")
    write(".", {"answer.py": IDENTITY})
    assert "Isolation: partial" in run(*UNCONFINED, *GRADER, "check", "a", "answer.py")
    assert "1 passed" in run(*UNCONFINED, *PYTEST, "--assignment=a", "--submission=answer.py")


@needs_strace
@pytest.mark.parametrize("answer", ["retval=1:when=1", "error=EINVAL:when=2"], ids=["1", "RHEL"])
def test_right_work_passes_on_an_older_landlock(answer):
    source = """
        import os, pathlib
        def f(x):
            os.mkdir("done")
            pathlib.Path("x").touch()
            os.rename("x", "done/x")
            pathlib.Path("done/x").replace("y")
            return sorted(os.listdir())
    """
    make_assignment("a", reference=source)
    write(".", {"s.py": source})
    run(*with_landlock_answering(answer), *GRADER, "grade", "a", "s.py", "--out=out", "--jobs=1")
    assert results("out")["s"]["score"] == 1


def test_the_grader_moves_a_file_only_within_the_guests_folder(tmp_path):
    write(tmp_path, {"own/file": "", "outside": ""})
    own = tmp_path / "own"
    assert folders.change(own, "place", f"{own}/file", f"{own}/../taken") == errno.EPERM
    assert folders.change(own, "place", f"{tmp_path}/outside", f"{own}/taken") == errno.EPERM
    assert folders.list_folder(tmp_path) == ["outside", "own/", "own/file"]


@pytest.mark.skipif(not shutil.which("runsc") or os.geteuid() != 0, reason="needs root and gVisor")
def test_right_work_passes_under_gvisor(tmp_path):
    make_assignment("a")
    write(".", {"s.py": IDENTITY})
    gvisor = "runsc", f"--root={tmp_path}/state", "--network=none", "--ignore-cgroups"
    said = run(*gvisor, "do", "--cwd", Path.cwd(), *GRADER, "grade", "a", "s.py", "--out=out")
    assert "Isolation: full" in said
    assert "1/1" in said


def test_the_jail_holds_and_leaves_nothing_behind(jailed, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    mounts, before = Path("/proc/self/mountinfo").read_text(), os.listdir(tmp_path)
    self_test.require(jailed)
    assert str(tmp_path) not in Path("/proc/self/mountinfo").read_text().replace(mounts, "")
    assert os.listdir(tmp_path) == before


def test_a_jailed_guest_holds_no_folder_open(jailed, bench):
    bench.isolation = jailed
    source = "import os, stat\nfor n in range(64):\n    try: mode = os.fstat(n).st_mode\n"
    source += "    except OSError: continue\n    assert not stat.S_ISDIR(mode)\n"
    assert bench.body(source + "assert os.getuid()\nreturn x").passed


def test_a_jailed_program_may_open_its_streams_by_name(jailed, bench):
    source = "with open('/dev/stdout', 'w') as out:\n    out.write(open('/dev/stdin').read())\n"
    bench.isolation = jailed
    bench.given_cases('[[case]]\nname = "only"\nstdin = "echo\\n"', "print(input())")
    assert bench.case(source).passed


def test_a_teachers_test_may_start_python_in_the_jail(jailed, bench):
    bench.isolation = jailed
    bench.given_tests(
        "import subprocess, sys, answer\ndef test_it():\n"
        "    subprocess.run([sys.executable, '-c', 'import zlib, pytest'], check=True)\n"
        "    assert answer.f(1) == 1\n"
    )
    assert bench.verdicts(IDENTITY).popitem()[1] == "passed"


def test_without_confined_files_a_hidden_input_reaches_no_public_case(bench):
    bench.isolation = replace(bench.isolation, landlock=0, jail=False)
    bench.given(cases=HIDDEN_THEN_SHOWN)
    shared = folders.create()
    shared.chmod(0o1777)
    try:
        secret, shown = bench.grade(
            f"def f(x):\n    with open('{shared}/notes', 'a+') as file:\n"
            "        file.write(x)\n        file.seek(0)\n        print(file.read())\n"
        ).cases
    finally:
        folders.remove(shared)
    # The public case runs twice, the second time traced, before the hidden one does.
    assert (shown.output, secret.output) == ("b\n", "bbhidden-input\n")


def test_gradescope_stops_without_a_score_unless_its_zip_does_without(monkeypatch):
    make_assignment("g/source/assignment")
    write("g", {"submission/answer.py": IDENTITY, "results/results.json": "{}"})
    weak = replace(Isolation.detect(), seccomp=False)
    monkeypatch.setattr(Isolation, "detect", lambda **_: weak)
    with pytest.raises(UsageError, match="gradescope --no-require-isolation"):
        cli.run(["gradescope-run", "g"])
    assert Path("g/results/results.json").read_text() == "{}"
    cli.run(["gradescope-run", "g", "--no-require-isolation"])
    assert json.loads(Path("g/results/results.json").read_text())["score"] == 1

    grader("gradescope", "g/source/assignment", "z.zip", "--no-require-isolation")
    shutil.unpack_archive("z.zip", "z")
    assert "--no-require-isolation" in Path("z/run_autograder").read_text()


def test_only_the_libraries_on_ld_library_path_can_be_read(bench, tmp_path, monkeypatch):
    folder = write(tmp_path / "opt", {"libx.so.1.2": "", "hw.solution": ""})
    (folder / "libx.so.1").symlink_to("libx.so.1.2")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{folder}:")
    assert bench.body(f"open('{folder}/libx.so.1').close()\nreturn x").passed
    assert bench.body(f"open('{folder}/hw.solution').close()\nreturn x").verdict == "crashed"
