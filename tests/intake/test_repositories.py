"""Hand-in times and deadline snapshots of git clones. Real git makes them, and is the oracle."""

import os
import random
import shutil
import subprocess
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from dulwich.object_format import SHA1
from dulwich.objects import Blob
from dulwich.pack import UnpackedObject, write_pack_data
from support import INTAKE_EXERCISE, write, zipped

from grader.common.errors import UsageError
from grader.intake import git
from grader.intake.reading import read_class
from grader.model.late import LatePolicy
from grader.model.results import SubmissionResult
from grader.review import lateness
from grader.review.tables import StudentDecision

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
A, B, C = (f"def f(x):\n    return {n}\n" for n in range(3))


def day(number):
    return datetime(2025, 10, number, 12, tzinfo=UTC)


DUE = day(10)


class Clone:
    def __init__(self, name="ada"):
        self.path = Path("class", name)
        self.path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main", "--template=")

    def git(self, *arguments, on=1, by=None):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        for role in "AUTHOR", "COMMITTER":
            env |= {f"GIT_{role}_NAME": by or self.path.name, f"GIT_{role}_EMAIL": "a@example.org"}
            env[f"GIT_{role}_DATE"] = day(on).isoformat()
        command = ["git", "-C", self.path, *arguments]
        return subprocess.check_output(command, env=env, text=True).strip()

    def commit(self, on, files, by=None):
        write(self.path, files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Work", "--allow-empty", on=on, by=by)
        return self.git("rev-parse", "HEAD")


def read(source="class", pushes=None, at_deadline=False, deadline=lambda _: DUE):
    if pushes:
        write(".", {"pushes.csv": pushes})
    intake = read_class(
        Path(source),
        SimpleNamespace(exercises=[INTAKE_EXERCISE]),
        deadline=deadline,
        at_deadline=at_deadline,
        push_times=pushes and Path("pushes.csv"),
    )
    return {submission.id: submission for submission in intake.submissions}


def doubted(submission):
    return [doubt.time for doubt in submission.time_doubts]


@pytest.fixture
def ada():
    return Clone()


def test_only_a_graded_file_sets_the_time(ada):
    code = "import helper\nopen('words.txt')\n" + A
    ada.commit(2, {"answer.py": code, "helper.py": "", "words.txt": "", "extra.txt": "early"})
    for on, file in (3, "helper.py"), (4, "words.txt"):
        commit = ada.commit(on, {file: "x = 1"})
        assert read()["ada"].handed_in == day(on)
    late = ["README.md", "extra.txt", "test_answer.py", "conftest.py", ".github/workflows/a.yml"]
    ada.commit(13, dict.fromkeys(late, "late"))
    found = read()["ada"]
    assert (found.commit.id, found.handed_in, found.holds) == (commit, day(4), ())
    assert found.work[0].data_files == {"words.txt": b"x = 1", "extra.txt": b"early"}
    assert list(found.work[0].modules) == ["helper.py"]
    assert read("class/ada")["ada"].handed_in == day(4)


def test_the_last_change_is_the_one_that_git_log_finds(ada):
    choose = random.Random(3).choice
    ada.commit(1, {"answer.py": A})
    ada.git("branch", "side")
    for on in range(2, 20):
        here, other = choose([("main", "side"), ("side", "main")])
        ada.git("checkout", "-q", here)
        if on % 3:
            ada.commit(on, {choose(["answer.py", "README.md"]): f"{A}# {on}\n"})
        else:
            ada.git("merge", "-q", "--no-ff", "-X", choose(["ours", "theirs"]), other, on=on)
        if on == 10:
            ada.git("gc", "-q")
        assert read()["ada"].commit.id == ada.git("log", "-1", "--format=%H", "--", "answer.py")


def test_an_amended_commit_has_its_new_time_and_a_backdated_one_is_doubted(ada):
    ada.commit(2, {"answer.py": A})
    write(ada.path, {"answer.py": B})
    ada.git("commit", "-qa", "--amend", "--no-edit", on=13)
    assert (read()["ada"].handed_in, doubted(read()["ada"])) == (day(13), [])
    ada.commit(3, {"answer.py": C})
    assert doubted(read()["ada"]) == [day(13)]
    assert "builds on a later commit" in read(at_deadline=True)["ada"].holds[0]


def test_at_deadline_takes_each_students_own_deadline(ada):
    ada.commit(2, {"answer.py": A})
    ada.commit(13, {"answer.py": B})
    ada.git("clone", "-q", ".", "../bo")
    ada.git("clone", "-q", "--bare", ".", "../cy")
    ada.git("clone", "-q", ".", "../di")
    Clone("empty")
    deadlines = {"ada": DUE, "bo": day(13), "cy": DUE, "di": day(1), "empty": DUE}
    found = read(at_deadline=True, deadline=deadlines.get)
    assert [s.work[0].source for s in found.values()] == [A, B, A, "", ""]
    assert not any(s.holds for s in found.values())
    assert found["ada"].commit.id == ada.git("rev-list", "-1", f"--before={DUE}", "HEAD")
    assert read()["cy"].work[0].source == B


def test_shallow_detached_and_uncommitted_clones(ada):
    first = ada.commit(2, {"answer.py": A})
    ada.commit(13, {"README.md": ""})
    ada.git("clone", "-q", "--depth=1", ada.path.resolve().as_uri(), "../shallow")
    ada.git("clone", "-q", "-c", "core.autocrlf=true", ".", "../crlf")
    ada.git("clone", "-q", "--no-checkout", ".", "../missing")
    ada.git("clone", "-q", ".", "../edited")
    write("class", {"edited/answer.py": B, "plain/answer.py": B})
    ada.git("checkout", "-q", first)
    found = read()
    assert found["ada"].handed_in == found["crlf"].handed_in == day(2)
    assert doubted(found["shallow"])[0] < DUE
    assert "missing" in found["missing"].holds[0]
    assert "not as it was committed" in found["edited"].unclear_time
    assert "not an unpacked clone" in found["plain"].unclear_time
    found = read(at_deadline=True)
    assert [name for name in found if found[name].holds] == ["plain", "shallow"]
    assert found["edited"].work[0].source == A


def test_a_teachers_late_commit_is_doubted(ada):
    for clone in ada, Clone("bo"):
        clone.commit(1, {"answer.py": A}, by="teacher")
        clone.commit(2, {"answer.py": B})
        clone.commit(13, {"answer.py": C}, by="teacher" if clone is ada else None)
    assert [doubted(each) for each in read().values()] == [[day(2)], []]


def test_a_late_merge_of_the_teachers_correction_is_doubted_and_held(ada):
    Clone("bo").commit(1, {"answer.py": A}, by="teacher")
    ada.commit(1, {"answer.py": "# Task\n\n\n\n" + A}, by="teacher")
    ada.git("checkout", "-qb", "template")
    ada.commit(2, {"answer.py": "# The task\n\n\n\n" + A}, by="teacher")
    ada.git("checkout", "-q", "main")
    ada.commit(3, {"answer.py": "# Task\n\n\n\n" + B})
    ada.git("merge", "-q", "template", on=13)
    found = read()["ada"]
    assert (found.handed_in, doubted(found)) == (day(13), [day(3)])
    policy = LatePolicy(due=DUE, per_day=Decimal("0.1"))
    result = SubmissionResult("ada", ())
    for own, holds in ({}, 1), ({"due": day(14)}, 0), ({"handed_in": day(3)}, 0):
        assert len(lateness.review(result, found, policy, StudentDecision(**own)).holds) == holds


def test_push_times_take_precedence(ada):
    first = ada.commit(2, {"answer.py": A})
    backdated = ada.commit(3, {"answer.py": B})
    readme = ada.commit(4, {"README.md": ""})
    Clone("bo").commit(2, {"answer.py": A})
    rows = [(first, 5, "main"), (backdated, 12, "main"), (readme, 15, "")]
    pushes = "repository,commit,time,branch\n" + "".join(
        f"course/Ada,{commit},{day(on)},{branch}\n" for commit, on, branch in rows
    )
    found = read(pushes=pushes)
    assert (found["ada"].handed_in, found["ada"].commit.time_source) == (day(12), "push")
    assert "no push" in found["bo"].unclear_time
    found = read(pushes=pushes, at_deadline=True)
    assert (found["ada"].work[0].source, found["ada"].handed_in) == (A, day(5))
    assert (found["ada"].holds, bool(found["bo"].holds)) == ((), True)

    drafted = pushes + f"ada,{backdated},{day(6)},refs/heads/draft\n"
    found = read(pushes=drafted)["ada"]
    assert (found.handed_in, doubted(found)) == (day(12), [day(6)])
    assert "merged after" in read(pushes=drafted, at_deadline=True)["ada"].holds[0]

    overwritten = pushes + f"ada,abcdef1,{day(7)},main\n"
    assert doubted(read(pushes=overwritten)["ada"]) == [day(7)]
    assert "forced push" in read(pushes=overwritten, at_deadline=True)["ada"].holds[0]

    classroom = "student_repository_name,submission_timestamp\n"
    found = read(pushes=classroom + "ada,2025-10-13 12:00:00 UTC\nbo,2025-10-13T12:00:00Z\n")
    assert [(s.handed_in, doubted(s)) for s in found.values()] == [
        (day(13), [day(3)]),
        (day(13), []),
    ]
    for row, error in ("ada,2025-10-13 12:00", "row 2.*its zone"), (f"zed,{DUE}", "no row"):
        with pytest.raises(UsageError, match=error):
            read(pushes=classroom + row)


def test_nothing_in_a_repository_runs_and_no_link_leads_out(ada):
    write(".", {"secret.txt": "secret"})
    links = {"a.txt": "../../secret.txt", "b.txt": ".git/config", "answer.py": "real.txt"}
    for name, target in links.items():
        (ada.path / name).symlink_to(target)
    ada.commit(2, {"real.txt": A, ".gitattributes": "* filter=x diff=x"})
    ada.commit(3, {"real.txt": B})
    touch = f"touch {Path('ran').resolve()}"
    for key in "core.fsmonitor", "filter.x.smudge", "filter.x.clean", "diff.x.textconv":
        ada.git("config", key, touch)
    for at_deadline in False, True:
        found = read(at_deadline=at_deadline)["ada"]
        assert (found.work[0].source, found.handed_in) == (B, day(3))
        assert list(found.work[0].data_files) == ["real.txt"]
    assert not Path("ran").exists()


def test_a_repository_that_is_damaged_or_leads_outside_is_held_alone(ada):
    commit = ada.commit(2, {"answer.py": A})
    broken = {
        "alternates": ("objects/info/alternates", str(ada.path.resolve() / ".git/objects")),
        "garbled": (f"objects/{commit[:2]}/{commit[2:]}", "junk"),
        "head": ("HEAD", "ref: ../../ada/.git/HEAD"),
        "ref": ("refs/heads/main", "f" * 40),
    }
    for name, (file, content) in broken.items():
        shutil.copytree(ada.path, f"class/{name}")
        Path(f"class/{name}/.git/{file}").unlink(missing_ok=True)
        write(f"class/{name}/.git", {file: content})
    write("class", {"file/.git": "gitdir: ../ada/.git", "file/answer.py": A})
    write("class", {"link/.git/HEAD": commit, "link/answer.py": A})
    Path("class/link/.git/objects").symlink_to("../../ada/.git/objects")
    submodule = Clone("submodule")
    submodule.git("update-index", "--add", "--cacheinfo", f"160000,{commit},work")
    submodule.git("commit", "-qm", "Work")
    for at_deadline in False, True:
        found = read(at_deadline=at_deadline)
        assert [name for name in found if not found[name].holds] == ["ada"]


def test_a_packed_object_past_the_limit_is_not_unpacked(ada, monkeypatch):
    ada.commit(2, {"answer.py": A + "#" * 200_000})
    ada.git("gc", "-q")
    monkeypatch.setattr(git, "MAX_OBJECT_BYTES", 100_000)
    sizes = []
    charge = git.Repository._charge
    monkeypatch.setattr(
        git.Repository, "_charge", lambda s, n, **k: (sizes.append((n, k)), charge(s, n, **k))
    )
    assert "holds a file of more than" in read()["ada"].holds[0]
    assert sizes[-1] == (len(A) + 200_000, {})  # from the pack's header


def test_a_small_delta_for_a_large_file_is_not_applied(ada, monkeypatch):
    ada.commit(2, {"answer.py": A})
    base, blob = Blob.from_string(b"#" * 50_000), Blob.from_string(b"#" * 200_000)
    sizes, copy_all = b"\xd0\x86\x03\xc0\x9a\x0c", b"\xb0\x50\xc3"
    delta = sizes + copy_all * 4
    objects = [
        UnpackedObject(3, sha=base.sha().digest(), decomp_chunks=[base.data]),
        UnpackedObject(
            7, sha=blob.sha().digest(), delta_base=base.sha().digest(), decomp_chunks=[delta]
        ),
    ]
    pack = ada.path.resolve() / ".git/objects/pack/made.pack"
    with pack.open("wb") as file:
        write_pack_data(file.write, iter(objects), num_records=2, object_format=SHA1)
    ada.git("index-pack", pack)
    ada.git("update-index", "--cacheinfo", f"100644,{blob.id.decode()},answer.py")
    ada.git("commit", "-qm", "Work", on=3)
    assert len(read(at_deadline=True)["ada"].work[0].source) == 200_000
    monkeypatch.setattr(git, "MAX_OBJECT_BYTES", 100_000)
    monkeypatch.setattr("dulwich.pack.apply_delta", None)
    assert "holds a file of more than" in read(at_deadline=True)["ada"].holds[0]


def test_a_zip_of_clones_has_no_times():
    files = {f"{name}/{file}": A for name in ("ada", "bo") for file in ("answer.py", ".git/HEAD")}
    write(".", {"class.zip": zipped(files), "class/ada/answer.py": A})
    assert all(each.unclear_time for each in read("class.zip").values())
    with pytest.raises(UsageError, match="git clones"):
        read(at_deadline=True)


@pytest.mark.parametrize(("due", "grace"), [(DUE, 0), (DUE, 15), (DUE.replace(second=30), 5)])
def test_the_snapshot_ends_where_the_penalty_begins(due, grace):
    policy = LatePolicy(due=due, per_day=Decimal("0.1"), grace_minutes=grace)
    last = lateness.last_on_time(policy, None).timestamp()
    times = [datetime.fromtimestamp(last + extra, UTC) for extra in (0, 1)]
    assert [lateness.days_late(policy, time, None) for time in times] == [0, 1]


def test_a_stale_clone_is_held_and_a_late_rewind_is_doubted(ada):
    first = ada.commit(2, {"answer.py": A})
    pushes = f"repository,commit,time\nada,{first},{day(2)}\nada,abcdef1,{day(3)}\n"
    assert "git pull" in read(pushes=pushes)["ada"].holds[0]
    found = read(pushes=pushes + f"ada,{first},{day(13)}\n")["ada"]
    assert (found.holds, doubted(found)) == ((), [day(13)])


def test_a_late_deletion_counts_only_for_a_graded_file(ada):
    ada.commit(2, {"answer.py": "import helper\n" + A, "helper.py": "", "README.md": ""})
    for on, file, expected in (12, "README.md", 2), (13, "helper.py", 13):
        ada.git("rm", "-q", file)
        ada.commit(on, {})
        assert read()["ada"].handed_in == day(expected)


def test_newer_work_on_another_branch_needs_a_look(ada):
    ada.commit(2, {"answer.py": A})
    ada.git("checkout", "-qb", "work")
    for file, doubts in (
        ("README.md", ()),
        ("answer.py", ("the branch work has a newer answer.py",)),
    ):
        ada.git("checkout", "-q", "work")
        ada.commit(3, {file: B})
        ada.git("checkout", "-q", "main")
        assert read()["ada"].doubts == doubts
