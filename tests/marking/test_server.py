"""The marking server, through Flask's test client, and once as a real process."""

import json
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from support import GRADER, IDENTITY, ROOT, grader, make_assignment, needs_linux, results, write

from grader.common.errors import UsageError
from grader.marking import app
from grader.marking.saving import share_out
from grader.marking.session import Session
from grader.report.html import page_name

PORT = 8123
CLASS = {
    "adalind/answer.py": "# By Adalind\ndef f(x):\n    return x\n",
    "benedikt/answer.py": IDENTITY,
    "cleopas/answer.py": "def f(x):\n    return '<script>alert(1)</script>'\n",
    "dagfinn/answer.py": "def f(other):\n    return other\n",
}
STUDENTS = [name.partition("/")[0] for name in CLASS]
SHEET = "Student,ID,SIS Login ID,Test (1)\nPoints Possible,,,5\n" + "".join(
    f"{name},{number},{name},\n" for number, name in enumerate(STUDENTS, 1)
)


class Marker:
    def __init__(self, name="me", folder="results", token="token"):
        self.session = Session(Path(folder).resolve(), name)
        self.client = app.create(self.session, token, PORT).test_client()
        self.root = f"http://127.0.0.1:{PORT}/{token}/"

    def get(self, path, status=200):
        response = self.client.get(self.root + path)
        assert response.status_code == status, response.text
        return response

    def send(self, kind, status=200, **fields):
        response = self.client.post(f"{self.root}change", json={"type": kind, **fields})
        assert response.status_code == status, response.text
        return response.json

    def mark(self, student, points, **more):
        return self.send("mark", students=[student], item="style", points=points, **more)

    def next(self, after=""):
        address = urlsplit(self.get(f"next?item=style&after={after}.html", 302).location)
        return Path(address.path).stem

    def export(self, sheet=SHEET):
        form = {"format": "canvas", "sheet": (BytesIO(sheet.encode()), "any.csv")}
        return self.client.post(f"{self.root}export", data=form).json


def regrade():
    grader("grade", "a", "class", "--out", "results", "--jobs", "1")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return make_assignment(tmp_path_factory.mktemp("a"), 'rubric = [{name = "style", points = 4}]')


@pytest.fixture
def graded(recorded):
    shutil.copytree(recorded, "a")
    write("class", CLASS)
    regrade()


@pytest.fixture
def me(graded):
    return Marker()


def test_every_route_needs_the_token_the_host_and_the_origin(me):
    other = Marker("other", token="another")
    change = {"type": "mark", "students": ["adalind"], "item": "style", "points": 1}
    for rule in me.client.application.url_map.iter_rules():
        path = rule.rule.removeprefix("/token/").replace("<name>", "adalind.html")
        method = "POST" if "POST" in rule.methods else "GET"
        for address, headers in [
            (f"http://127.0.0.1:{PORT}/{path}", {}),
            (other.root + path, {}),
            (f"http://127.0.0.1:{PORT}/tök/{path}", {}),
            (me.root + path, {"Host": f"example.com:{PORT}"}),
            (me.root + path, {"Origin": "http://example.com"}),
            (me.root + path, {"Origin": f"http://127.0.0.1:{PORT + 1}"}),
            (me.root + path, {"Origin": "null"}),
        ]:
            response = me.client.open(address, method=method, headers=headers, json=change)
            assert response.status_code == 403, (address, headers)
            assert "/token" not in response.text
    assert not Path("results/marks/me.toml").exists()
    assert "Set-Cookie" not in me.get("index.html").headers


@needs_linux
def test_only_pages_pictures_and_exports_are_served(me):
    write(".", {"secret.png": "secret", "results/pictures/page.html": "<script></script>"})
    Path("results/pictures/link.png").symlink_to(Path("secret.png").resolve())
    for path in (
        "pictures/link.png",
        "pictures/..%2f..%2fsecret.png",
        "pictures/..",
        "pictures/a%00b",
        f"pictures/{'a' * 500}",
        "exports/results.json",
        "overrides.toml",
        "students/nobody.html",
        "students/adalind.ipynb",
    ):
        me.get(path, 404)
    picture = me.get("pictures/page.html")
    assert (picture.mimetype, picture.headers["X-Content-Type-Options"]) == ("image/png", "nosniff")
    for page in "index.html", "roster.js", "students/cleopas.html", "feedback/cleopas.html":
        assert "<script>alert" not in me.get(page).text


def test_changes_are_on_disk_and_in_the_pages_at_once(me):
    assert me.mark("adalind", "2.5")["scores"] == {"adalind": 3.5}
    assert tomllib.loads(Path("results/marks/me.toml").read_text())["student"]["adalind"]["marks"]
    me.send("note", student="adalind", line=3, text="Say <why>.", deduct=1, keep=True)
    (reusable,) = me.session.marks.decisions.reusable_notes
    me.mark("benedikt", 4)
    me.send("note", student="benedikt", line=1, reusable=reusable)
    edited = me.send("reusable", id=reusable, text="Say <how>.", deduct="0.5")
    assert edited["scores"] == {"adalind": 3, "benedikt": 4.5}
    for folder in "students", "feedback":
        assert "Say &lt;how&gt;." in me.get(f"{folder}/benedikt.html").text
    (note,) = me.session.marks.results["benedikt"].marker_notes
    assert me.send("unnote", student="benedikt", id=note.id)["scores"] == {"benedikt": 5}

    me.send("comment", students=["benedikt"], comment="Own.", add=-1)
    both = ["adalind", "benedikt"]
    shared = me.send("comment", symptom="alert-1", students=both, comment="Both.", add=-1)
    assert shared["scores"] == {"adalind": 2, "benedikt": 3}
    assert sorted(me.session.marks.results["benedikt"].comments) == ["Both.", "Own."]
    assert me.mark("benedikt", None)["scores"] == {"benedikt": None}


def test_a_bad_change_is_refused_and_loses_nothing(me):
    me.mark("adalind", 3)
    before = Path("results/marks/me.toml").read_bytes()
    for points in 5, -1, "NaN", "Infinity", "many", "1e999999", [1]:
        assert me.mark("adalind", points, status=400)["error"]
    assert "nobody" in me.mark("nobody", 1, status=400)["error"]
    assert "colour" in me.send("mark", 400, students=["adalind"], item="colour", points=1)["error"]
    me.send("note", 400, student="", text="For whom?")
    me.send("extension", 400, student="adalind", due="some day")
    me.send("note", 413, student="adalind", text="a" * (2 << 20))
    me.send("unknown", 400)
    assert me.client.post(f"{me.root}change", data="{}").status_code == 415
    assert Path("results/marks/me.toml").read_bytes() == before


def test_next_unmarked_keeps_to_the_share_and_a_group_stays_whole(me):
    me.send("share", markers=["me", "you"])
    walked = {}
    for marker in me, Marker("you"):
        walked[marker.session.marker] = students = []
        while (student := marker.next(students[-1] if students else "")) != "index":
            students.append(student)
            marker.mark(student, 1)
    assert sorted(walked["me"] + walked["you"]) == STUDENTS
    assert all(walked.values())
    assert ("benedikt" in walked["me"]) == ("dagfinn" in walked["me"])
    assert sorted(me.session.group_of["dagfinn"]) == ["benedikt", "dagfinn"]


def test_shares_are_even():
    groups = [[str(number)] for number in range(10)]
    assert [len(each) for each in share_out(groups, ["a", " b ", "", "c", "a"]).values()] == [
        3,
        4,
        3,
    ]
    assert share_out(groups, []) == {}


def test_hidden_names_are_in_no_page_address_or_reply(me):
    said = json.dumps(me.send("names", hidden=True, student="adalind"))
    said += me.get("index.html").text + me.get("roster.js").text
    alias = ""
    for _ in STUDENTS:
        alias = me.next(alias)
        said += alias + json.dumps([me.mark(alias, 9, status=400), me.mark(alias, 2)])
        said += me.get(f"students/{alias}.html").text + me.get(f"feedback/{alias}.html").text
    assert [name for name in STUDENTS if name in said.lower()] == []
    assert sorted(tomllib.loads(Path("results/marks/me.toml").read_text())["student"]) == STUDENTS


def test_two_servers_of_one_marker_and_another_markers_file(me):
    again = Marker()
    with ThreadPoolExecutor(2) as pool:
        for marker, students in (me, STUDENTS[:2]), (again, STUDENTS[2:]):
            pool.submit(lambda m=marker, s=students: [m.mark(each, 2) for each in s])
    assert me.next() == again.next() == "index"
    write("results", {"marks/you.toml": "[student.adalind]\nmarks = { style = 1 }"})
    assert me.mark("adalind", 3)["scores"] == {"adalind": None}
    assert me.mark("adalind", 3, settle=True)["scores"] == {"adalind": 4}

    write("results", {"marks/you.toml": "<<<<<<< HEAD"})
    assert "you.toml" in me.get("index.html", 400).text
    Path("results/marks/you.toml").unlink()
    me.get("index.html")


def test_a_regrade_is_picked_up_and_an_old_page_cannot_mark_new_work(me):
    me.mark("benedikt", 4)
    versions = {"adalind": me.session.marks.results["adalind"].version}
    write("class", {"adalind/answer.py": "def f(x):\n    return 1 * x", "eli/answer.py": IDENTITY})
    regrade()
    assert "has changed" in me.mark("adalind", 4, versions=versions, status=400)["error"]
    assert "eli.html" in me.get("roster.js").text
    assert me.mark("eli", 1)["scores"]["eli"] == 2
    assert results("results")["benedikt"]["score"] == 5


def test_choosing_a_file_regrades(me):
    write("class", {"cleopas/second.py": IDENTITY})
    me.mark("benedikt", 4)
    me.send("names", hidden=True)
    error = me.send("file", 400, student="cleopas", files=["none.py"])["error"]
    assert ("second.py" in error, "cleopas" in error) == (True, False)
    assert "none.py" not in Path("results/marks/me.toml").read_text()
    me.send("names", hidden=False)
    versions = me.send("file", student="cleopas", files=["second.py"])["versions"]
    assert me.mark("cleopas", 4, versions=versions)["scores"] == {"cleopas": 5}


def test_a_second_marker_needs_only_the_results_folder(graded):
    shutil.move("results", "copy")
    shutil.rmtree("a")
    shutil.rmtree("class")
    you = Marker("you", "copy")
    assert "By Adalind" in you.get("students/adalind.html").text
    you.mark("adalind", 3)
    assert "not at" in you.send("file", 400, student="cleopas", files=["second.py"])["error"]

    assert "the uploaded sheet" in you.export("no,sheet\n")["error"]
    outcome = you.export()
    assert not outcome["complete"]
    assert "benedikt" in " ".join(outcome["messages"])
    download = you.get(f"exports/{outcome['files'][0]}")
    assert download.headers["Content-Disposition"] == "attachment"
    assert {"adalind,1,adalind,4", "benedikt,2,benedikt,"} <= set(download.text.splitlines())


def test_an_earlier_releases_folder_can_be_marked_after_one_grading():
    shutil.copytree(ROOT / "tests/format2/older", ".", dirs_exist_ok=True)
    before = {student: result["score"] for student, result in results("results").items()}
    with pytest.raises(UsageError, match="grader grade"):
        Marker()
    options = "--out", "results", "--times", "worksheet.csv", "--time-scale", "2", "--jobs", "1"
    grader("grade", "assignment", "submissions", *options)
    me = Marker()
    me.get("index.html")
    student = next(each for each, score in before.items() if score)
    me.get(f"students/{page_name(student)}")
    me.send("note", student=student, text="A remark.")
    me.session.write_reports()
    assert {student: each["score"] for student, each in results("results").items()} == before
    assert "A remark." in Path(f"results/feedback/{page_name(student)}").read_text()


@pytest.mark.parametrize("stop", [pytest.param("terminate", marks=needs_linux), "kill"])
def test_a_mark_reaches_the_export_however_the_server_ends(graded, stop):
    command = [*GRADER, "review", "results", "--marker", "me", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if line.startswith("http://127.0.0.1:"))
            change = {"type": "mark", "students": STUDENTS, "item": "style", "points": 2}
            request = Request(
                address.strip().replace("index.html", "change"),
                json.dumps(change).encode(),
                {"Content-Type": "application/json"},
            )
            build_opener(ProxyHandler({})).open(request).close()
        finally:
            getattr(server, stop)()
    write(".", {"sheet.csv": SHEET})
    if stop == "kill":
        assert "grader grade" in grader("export", "canvas", "results", "sheet.csv", status=2)
        regrade()
    assert results("results")["adalind"]["score"] == 3
    grader("export", "canvas", "results", "sheet.csv")
    assert "adalind,1,adalind,3" in Path("results/canvas-gradebook.csv").read_text()


def test_other_commands_do_not_import_the_servers_libraries():
    script = (
        "import sys, grader.cli.grade, grader.cli.check, grader.cli.export, grader.api.whole_class;"
        "sys.exit(not {'flask', 'waitress', 'werkzeug'}.isdisjoint(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
