"""From a download to one submission for each student."""

import io
import os
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import make_assignment, needs_linux, write, zipped

from grader.common.errors import UsageError
from grader.intake import archives
from grader.intake.reading import read_class
from grader.loading import load as loading

A, B, C = (f"def f(x):\n    return {n}\n" for n in range(3))
STARTER = 'def f(x):\n    """To do."""\n'


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assignment")
    return loading.load(make_assignment(folder, 'starter = "s.py"', files={"s.py": STARTER}))


@pytest.fixture(params=["zipped", "unpacked"])
def read(request, assignment):
    def read(files):
        if request.param == "zipped":
            source = write(".", {"class.zip": zipped(files)}) / "class.zip"
        else:
            source = write("class", files)
        return {s.id: s for s in read_class(source, assignment).submissions}

    return read


def sources(submissions):
    return {name: submission.work[0].source for name, submission in submissions.items()}


@pytest.mark.parametrize("shape", ["file_{}", "file_/{}", "file/{}", "file/work/{}"])
def test_moodle(read, shape):
    tail = "_assignsubmission_" + shape.format("answer.py")
    found = read(
        {
            f"Zoë Ñ_11{tail}": A,
            f"Zoë Ñ_12{tail}": B,
            "Zoë Ñ_12_assignsubmission_onlinetext/onlinetext.html": "hello",
            "Typed In_13_assignsubmission_onlinetext/onlinetext.html": "hello",
            f"__MACOSX/Zoë Ñ_11{tail}": "junk",
        }
    )
    assert sources(found) == {"Zoë Ñ_11": A, "Zoë Ñ_12": B, "Typed In_13": ""}
    assert (found["Zoë Ñ_12"].name, found["Zoë Ñ_12"].origin.id) == ("Zoë Ñ", "12")


def test_canvas(read):
    found = read(
        {
            "wrapper/one_1201_88001_answer.py": A,
            "wrapper/one_LATE_1201_88007_answer-1.py": B,
            "wrapper/team_7_1202_88002_hw_1_2_x.zip": zipped({"hw/answer.py": C}),
            "wrapper/LATE_anon_aB3xZ_88003_answer.py": A,
            "wrapper/two_1203_text.html": "hello",
        }
    )
    assert sources(found) == {"one_1201": B, "team_7_1202": C, "anon_aB3xZ": A, "two_1203": ""}
    assert "late" in found["one_1201"].notes[0]


def test_blackboard(read):
    found = read(
        {
            "Home_work_s_one_attempt_2026-03-02-18-05-41_answer.py": A,
            "Home_work_s_one_attempt_2026-03-04-09-00-00_other.py": B,
            "Home_work_s_one_attempt_2026-03-04-09-00-00.txt": "Name: Student One (s_one)\n",
            "Home_work_two_attempt_2026-03-02-18-05-41.txt": "Name: Student Two (two)\n",
        }
    )
    assert sources(found) == {"s_one": B, "two": ""}
    assert found["s_one"].name == "Student One"
    assert "latest attempt" in found["s_one"].doubts[0]


def test_folders_files_and_clones_never_merge(read):
    found = read(
        {
            "same/answer.py": A,
            "same.py": B,
            "hw-clone/.git/answer.py": A,
            "hw-clone/.venv/lib/answer.py": A,
            "hw-clone/src/answer.py": C,
            "scan.pdf": "%PDF",
            "README.md": "not a student",
        }
    )
    assert sources(found) == {"same": A, "same (2)": B, "hw-clone": C, "scan": ""}


@pytest.mark.parametrize(
    "files",
    [
        {"answer (1).py": B},
        {"Answer.PY": B},
        {"answer.py.txt": B},
        {"mine.py": B, "notes.py": "x = 1"},
        {"answer.py": STARTER, "answer.eng.py": B},
        {"answer.py": "def f(x):\n    '''Da fare.'''\n    pass\n", "answer.eng.py": B},
        {"answer.py": B, "old/answer.py": A},
        {"answer.py": B, "answer (1).py": A},
        {"answer.py": B, "spare.zip": b"broken"},
    ],
)
def test_each_guess_is_noted(read, files):
    found = read({f"s/{name}": content for name, content in files.items()} | {"t/answer.py": A})
    assert (found["s"].work[0].source, len(found["s"].doubts)) == (B, 1)
    assert found["t"].doubts == found["t"].notes == ()


def tarred(name, content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth > 1 else {"a\\answer.py": B})


@pytest.mark.parametrize(
    "files",
    [
        {"w.zip": nested(3)},
        {"w.tar.gz": tarred("w/answer.py", B.encode())},
        {"w.zip": zipped({"../../answer.py": B, "/answer.py": B})},
        {"one/answer.py": B, "two/answer.py": B},
    ],
    ids=range(4),
)
def test_archives_are_read_without_being_unpacked(read, files, tmp_path):
    assert (
        read({f"s/{name}": c for name, c in files.items()} | {"t.py": A})["s"].work[0].source == B
    )
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"one/answer.py": A, "two/answer.py": B},
            "ambiguous which file to grade: one/answer.py and",
        ),
        ({"answer (1).py": A, "answer (2).py": B}, "ambiguous"),
        ({"report.pdf": "%PDF"}, "Found only report.pdf"),
        ({"answer.py": "%PDF-1.4"}, "is a PDF"),
        ({"w.zip": nested(1)[:-30]}, "w.zip is damaged"),
        ({"w.tgz": b"\x1f\x8bnonsense"}, "w.tgz is damaged"),
        ({"w.zip": nested(4)}, "nested more than 3"),
        ({"w.zip": zipped({"answer.py": bytes(30 << 20)})}, "too large"),
        ({"w.tgz": tarred("answer.py", bytes(70 << 20))}, "too large"),
        ({"w.zip": zipped({str(n): "" for n in range(20_001)})}, "more than 20,000 files"),
    ],
    ids=range(10),
)
def test_work_that_cant_be_graded_still_gets_a_row(read, files, words):
    found = read({f"s/{name}": content for name, content in files.items()} | {"t.py": A})
    assert words in found["s"].work[0].problem
    assert found["s"].doubts
    assert found["t"].work[0].source == A


def test_damage_anywhere_in_a_students_zip_spoils_only_that_student(assignment):
    whole = zipped({"w/answer.py": B})
    damaged = {f"s{n}/w.zip": whole[:n] + b"\xff" + whole[n + 1 :] for n in range(len(whole))}
    found = read_class(write("class", damaged), assignment).submissions
    assert len(found) == len(whole)
    assert all(
        s.work[0].source == B or (s.work[0].problem and not s.work[0].unreadable) for s in found
    )


@needs_linux
def test_a_link_to_someone_elses_work_and_a_pipe_are_refused(assignment):
    write("class", {"honest/answer.py": A, "link/x": "", "pipe/x": ""})
    Path("class/link/answer.py").symlink_to("../honest/answer.py")
    os.mkfifo("class/pipe/answer.py")
    Path("class/empty").mkdir()
    empty, _, link, pipe = read_class(Path("class"), assignment).submissions
    assert "Nothing was handed in" in empty.work[0].problem
    assert "link to a file outside" in link.work[0].problem
    assert "not an ordinary file" in pipe.work[0].problem


def test_names_from_a_mac_are_read_as_utf8(assignment):
    with zipfile.ZipFile("class.zip", "w") as archive:
        archive.writestr("ZoXX/answer.py", A)
    content = Path("class.zip").read_bytes().replace(b"XX", "ë".encode())
    write(".", {"class.zip": content})
    assert read_class(Path("class.zip"), assignment).submissions[0].id == "Zoë"


def test_a_bad_download_is_refused(assignment, monkeypatch):
    write(".", {"broken.zip": "PK", "many.zip": zipped({"a.py": A, "b.py": B}), "empty/.keep": ""})
    monkeypatch.setattr(archives, "MAX_DOWNLOAD_FILES", 1)
    for name, words in (
        ("broken.zip", "damaged"),
        ("many.zip", "more than 1"),
        ("empty", "no submissions"),
    ):
        with pytest.raises(UsageError, match=words):
            read_class(Path(name), assignment)


def test_one_odd_name_does_not_change_the_layout(read):
    found = read({"a_101_7_answer.py": A, "b_102_8_x_1_assignsubmission_file_answer.py": B})
    assert sources(found) == {"a_101": A, "b_102": B}


def test_a_class_of_one_keeps_its_name(read):
    assert sources(read({"only/answer.py": A, "only/helper.py": ""})) == {"only": A}


def test_numbers_in_plain_names_do_not_make_a_canvas_download(read):
    found = read({"cs_101_4711_answer.py": A, "cs_101_4712_answer.py": B})
    assert sources(found) == {"cs_101_4711_answer": A, "cs_101_4712_answer": B}


def test_a_layout_can_be_ruled_out(assignment):
    folder = write("class", {"cs_101_1_x.py": A, "cs_102_2_x.py": B})
    found = read_class(folder, assignment, plain=True).submissions
    assert [submission.id for submission in found] == ["cs_101_1_x", "cs_102_2_x"]


MOODLE = {
    f"{who}_assignsubmission_file/answer.py": code for who, code in (("a_1", A), (". b_2", B))
}


@pytest.mark.parametrize(
    "files",
    [
        {"class/download.zip": zipped(MOODLE), "class/worksheet.csv": ""},
        {f"class/dl/{name}": code for name, code in MOODLE.items()} | {"class/worksheet.csv": ""},
        {"class.zip": zipped({"all/a/answer.py": A, "all/b/answer.py": B, "README.txt": ""})},
    ],
    ids=range(3),
)
def test_a_wrapper_round_the_class_is_not_a_student(assignment, files):
    write(".", files)
    found = read_class(Path(min(files).partition("/")[0]), assignment).submissions
    assert sorted(submission.work[0].source for submission in found) == [A, B]


def test_a_report_beside_a_loose_file_is_the_same_students(read):
    assert sources(read({"a.py": A, "a.pdf": "%PDF", "b.py": B})) == {"a": A, "b": B}


def test_only_a_later_upload_of_the_same_file_replaces_it(read):
    found = read(
        {
            "a_101_1_answer.py": A,
            "a_101_2_answer.txt": "My notes.",
            "b_102_3_answer.py": A,
            "b_102_4_work.zip": zipped({"answer.py": B}),
        }
    )
    assert sources(found) == {"a_101": A, "b_102": B}


def test_falling_back_on_an_earlier_attempt_is_a_guess(read):
    attempt = "Hw_a_attempt_2026-03-0{}-18-05-41_{}".format
    shot = "Screenshot_2026-03-01-10-00-00_a.png"
    found = read({attempt(1, "answer.py"): A, attempt(2, "answer.rar"): "", attempt(2, shot): ""})
    assert sources(found) == {"a": A}
    assert "latest attempt" in found["a"].doubts[0]


def test_a_student_with_only_hidden_files_gets_a_row(read):
    assert sources(read({"a/.answer.py": A, "b/answer.py": B})) == {"a": "", "b": B}


def test_damage_to_the_download_itself_gives_nobody_a_zero(assignment):
    with zipfile.ZipFile("class.zip", "w") as archive:
        archive.writestr("a.py", A, zipfile.ZIP_BZIP2)
        archive.writestr("b.py", B)
    assert [s.work[0].source for s in read_class(Path("class.zip"), assignment).submissions] == [
        A,
        B,
    ]
    write(".", {"class.zip": Path("class.zip").read_bytes().replace(b"return 1", b"return 2")})
    with pytest.raises(UsageError, match="Download it again"):
        read_class(Path("class.zip"), assignment)


def test_a_pick_that_names_no_file_is_refused(assignment):
    with pytest.raises(UsageError, match=r"picks typo\.py\. They have: answer\.py"):
        read_class(write("class", {"a/answer.py": A}), assignment, {"a": "typo.py"})
