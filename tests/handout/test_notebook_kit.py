"""A notebook's kit: the students' copy, what is refused, and the checks in a running notebook."""

import json
import os
import re
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from support import write, zipped

from grader import cli
from grader.common.errors import AssignmentError
from grader.handout import autograder, kit
from grader.loading import load as loading
from grader.notebooks import markers, session

pytestmark = pytest.mark.usefixtures("_work_apart")

SOLUTION = "total = sum(numbers)\nreturn total / len(numbers)"
MEAN = "def mean(numbers):\n    # BEGIN SOLUTION\n    {}\n    # END SOLUTION".format(
    SOLUTION.replace("\n", "\n    ")
)


def cell(kind, source, **more):
    written = {"cell_type": kind, "source": source, "metadata": {}}
    if kind == "code":
        written |= {"execution_count": 1, "outputs": []}
    return written | more


def graded(source, name, **role):
    return cell("code", source, metadata={"nbgrader": {"grade_id": name, **role}})


def notebook(*cells, **metadata):
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4})


def block(name, *cells, settings=""):
    return [cell("raw", f"# BEGIN {name}\n{settings}"), *cells, cell("raw", f"# END {name}")]


SHOWN = [{"output_type": "stream", "name": "stdout", "text": "SECRET"}]
PICTURES = {"task.png": {"image/png": "AAAA"}, "answer.png": {"image/png": "SECRET"}}
OTTER = notebook(
    cell("raw", "# ASSIGNMENT CONFIG\nfiles: [data.txt]\nautograder_files: [key.txt]"),
    cell("code", "import numpy as np\nprint('SECRET') # IGNORE", outputs=SHOWN),
    *block(
        "QUESTION",
        cell("markdown", "Write `mean`. ![](attachment:task.png)", attachments=PICTURES),
        *block(
            "SOLUTION",
            cell("code", MEAN, metadata={"history": "SECRET"}),
            cell("code", "a, b[0] = 'SECRET' # SOLUTION\nprint('SECRET') # SOLUTION NO PROMPT"),
        ),
        *block(
            "TESTS",
            cell("code", "assert mean([1, 3]) == 2"),
            cell("code", "# HIDDEN\nassert mean([7]) == 7, 'SECRET'"),
        ),
        settings="name: q1",
    ),
    *block(
        "QUESTION",
        cell("markdown", "Why?"),
        *block("SOLUTION", cell("markdown", "SECRET")),
        settings="name: q2\nmanual: true",
    ),
    widgets={"state": "SECRET"},
)
NBGRADER = notebook(
    graded(MEAN, "answer", solution=True),
    graded(
        "assert mean([1, 3]) == 2\n### BEGIN HIDDEN TESTS\nassert mean([7]) == 7, 'SECRET'\n"
        "### END HIDDEN TESTS",
        "q1",
        grade=True,
        points=2,
    ),
    cell("markdown", "Plot it.\n=== BEGIN MARK SCHEME ===\nSECRET\n=== END MARK SCHEME ==="),
    graded("print('SECRET')", "why", solution=True, grade=True, points=1) | {"outputs": SHOWN},
)


def load(master, settings=""):
    config = f'title = "Means"\nfile = "hw.ipynb"\ntests = ["hw.ipynb"]\n{settings}'
    given = {"assignment.toml": config, "hw.ipynb": master, "data.txt": "1", "key.txt": "SECRET"}
    write("a", given)
    return loading.load("a")


def sources(files):
    return ["".join(each["source"]) for each in json.loads(files["hw.ipynb"])["cells"]]


def requirements(files):
    (wheel,) = [ZipFile(BytesIO(data)) for name, data in files.items() if name.endswith(".whl")]
    (name,) = [name for name in wheel.namelist() if name.endswith("/METADATA")]
    return set(re.findall(r"Requires-Dist: ([\w-]+)", wheel.read(name).decode()))


def test_an_otter_master_becomes_the_students_notebook():
    files = kit.build(load(OTTER))
    assert sources(files)[1:-2] == [
        '# Initialize Otter\nimport otter\ngrader = otter.Notebook("hw.ipynb")',
        "import numpy as np",
        "Write `mean`. ![](attachment:task.png)",
        "def mean(numbers):\n    ...",
        "a, b[0] = ...",
        'grader.check("q1")',
        "<!-- BEGIN QUESTION -->\n\nWhy?",
        "_Type your answer here, replacing this text._",
        "<!-- END QUESTION -->\n\n",
    ]
    assert files["data.txt"] == b"1"
    assert b"AAAA" in files["hw.ipynb"]
    assert [name for name, content in files.items() if b"SECRET" in content] == []
    assert {"ipython", "numpy"} <= requirements(files)


def test_the_students_notebook_keeps_otters_assignment_name():
    files = kit.build(load(OTTER.replace("files: [data", "name: hw1\\nfiles: [data")))
    assert json.loads(files["hw.ipynb"])["metadata"]["otter"] == {"assignment_name": "hw1"}


def test_a_hidden_tests_file_cannot_go_out_in_a_handout_folder():
    write("a", {"extra/copy.txt": "SECRET"})
    assert kit.data_files(load(OTTER)) == ["data.txt"]
    with pytest.raises(AssignmentError, match=r"hidden tests' key\.txt"):
        kit.build(load(OTTER, 'handout = ["extra"]'))


def test_an_nbgrader_source_becomes_the_students_notebook():
    files = kit.build(load(NBGRADER))
    assert sources(files)[1:] == [
        "def mean(numbers):\n    # YOUR CODE HERE\n    raise NotImplementedError()",
        "assert mean([1, 3]) == 2",
        'grader.check("q1")  # grader: ignore',
        "Plot it.",
        "# YOUR CODE HERE\nraise NotImplementedError()",
    ]
    assert [name for name, content in files.items() if b"SECRET" in content] == []


def test_an_autograder_has_the_hidden_tests_and_no_solution():
    archive = ZipFile(BytesIO(autograder.build(load(OTTER), 1)))
    files = {name: archive.read(name) for name in archive.namelist()}
    assert any(b"mean([7])" in content for content in files.values())
    assert not any(b"sum(numbers)" in content for content in files.values())
    assert {"ipython", "numpy"} <= requirements(files)


@pytest.mark.parametrize(
    ("master", "changes", "words"),
    [
        (OTTER, {"    # END SOLUTION": ""}, "has no `END SOLUTION`"),
        (OTTER, {"  # BEGIN SOL": "  # begin sol", "  # END SOL": "  # end sol"}, "misspelt"),
        (OTTER, {"'SECRET' # SOLUTION": "'SECRET' # SOLUTON"}, "Did you mean"),
        (OTTER, {"a, b[0] = 'SECRET' #": r"a = max('SECRET',\n 'b') #"}, "part of a statement"),
        (OTTER, {"# HIDDEN": "# HIDEN"}, "HIDEN"),
        (OTTER, {"# HIDDEN": r"x = 1\n# HIDDEN"}, "HIDDEN"),
        (OTTER, {"BEGIN TESTS": "BEGN TESTS", "END TESTS": "EDN TESTS"}, "misspelt|no tests"),
        (OTTER, {"Why?": "**SOLUTION:** Because."}, "looks like a solution"),
        (
            OTTER,
            {"  # BEGIN SOLUTION": "", "  # END SOLUTION": "", " # SOLUTION": " #"},
            "no line of this solution is marked",
        ),
        (
            OTTER,
            {"import numpy as np": "def mean(numbers):\\n  " + SOLUTION.replace("\n", "\\n  ")},
            "copy of the solution in hw.ipynb, cell 6",
        ),
        (NBGRADER, {"HIDDEN TESTS": "HIDDEN TEST"}, "misspelt"),
        (NBGRADER, {"HIDDEN TESTS": "HIDEN TESTS"}, "misspelt"),
        (NBGRADER, {"### END HIDDEN TESTS": ""}, "has no `END HIDDEN TESTS`"),
        (NBGRADER, {"MARK SCHEME": "MARKING SCHEME"}, "misspelt"),
        (NBGRADER, {"MARK SCHEME": "SOLUTION"}, "out of place"),
    ],
    ids=lambda value: "" if isinstance(value, str) else next(iter(value.values()))[:20],
)
def test_a_wrong_marker_is_refused(master, changes, words):
    for old, new in changes.items():
        assert old in master
        master = master.replace(old, new)
    with pytest.raises(AssignmentError, match=words):
        kit.build(load(master))


def test_a_solution_with_no_marker_is_refused():
    unmarked = cell("code", "def mean(numbers):\n    return sum(numbers) / len(numbers)")
    load(notebook(unmarked, graded("assert mean([1, 3]) == 2", "q1", grade=True, points=1)))
    with pytest.raises(AssignmentError, match="already passes q1"):
        cli.run(["handout", "a", "kit"])
    assert not Path("kit").exists()


@pytest.mark.parametrize(
    "line",
    ["# Solution", "# end of solution", "x = f(b)  # solution of Ax = b", "# hidden tests follow"],
)
def test_an_ordinary_comment_is_no_marker(line):
    assert not markers.find_region_marker(line, "code")
    assert not markers.find_solution_comment(line)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("helper.py", SOLUTION),
        ("solved.ipynb", notebook(cell("code", SOLUTION))),
        ("hw.html", "<pre><b>total</b> = sum(numbers)\nreturn total &#47; len(numbers)</pre>"),
        ("last-year.ipynb", notebook(cell("code", "x = 2 # SOLUTION"))),
        ("q1.py", "test = {'suites': [{'cases': [{'code': '>>> 1', 'hidden': True}]}]}"),
        ("hw-sol.pdf", "%PDF"),
    ],
    ids=lambda value: value[:12],
)
@pytest.mark.parametrize("in_zip", [False, True])
def test_a_solution_in_another_file_is_refused(name, content, in_zip):
    write("a/extras", {"all.zip": zipped({name: content})} if in_zip else {name: content})
    with pytest.raises(AssignmentError, match=f"would give away .*{name}"):
        kit.build(load(OTTER, 'handout = ["extras"]'))


@pytest.mark.parametrize(
    ("ran", "replayed"),
    [
        ("a1 b1 b2 b3", {1: "a1", 4: "b3"}),
        ("a1 b1 c1 a1 b1 c1", {4: "a1", 5: "b1", 6: "c1"}),
        ("a1 b1 a2", {1: "a2", 2: "b1", 3: "a2"}),  # b needs a, and a1 has been edited away.
    ],
)
def test_cells_are_replayed_in_their_latest_version(ran, replayed):
    runs = [session.Run(n, source, source[0]) for n, source in enumerate(ran.split(), start=1)]
    cells = json.loads(session.notebook_of(runs, notebook().encode(), []))["cells"]
    assert {n: c["source"][0] for n, c in enumerate(cells, start=1) if c["source"]} == replayed


# Runs (id, source) pairs in IPython, with the ids where Colab puts them.
KERNEL = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell_id, source in json.load(sys.stdin):
    shell.parent_header = {"metadata": {"colab": {"cell_id": cell_id}}}
    shell.run_cell(source, store_history=True)
"""
RECORDED = """title = "Means"
file = "hw.ipynb"
reference = "solution.py"
function = "mean"
[[case]]
name = "two"
args = [[1, 3]]
"""


@pytest.mark.parametrize("master", [OTTER, NBGRADER, None], ids=["otter", "nbgrader", "recorded"])
@pytest.mark.slow
def test_a_cell_checks_unsaved_work(master):
    if master:
        files, question = kit.build(load(master)), "q1"
    else:
        write("a", {"assignment.toml": RECORDED, "solution.py": MEAN})
        assert cli.run(["record", "a"]) == 0
        files, question = kit.build(loading.load("a")), "mean"
    write("kit", files)
    # The wheel's metadata alone makes the first cell take this Python's grader for the kit's.
    with ZipFile(next(Path("kit/harness").glob("*.whl"))) as wheel:
        wheel.extractall("site", [name for name in wheel.namelist() if name.endswith("/METADATA")])
    check = "check", f"grader.check({question!r})"
    cells = [
        ("first", sources(files)[0]),
        ("answer", "def mean(numbers):\n    return sum(numbers) / 0"),
        check,
        ("answer", "def mean(numbers):\n    return sum(numbers) / len(numbers)"),
        check,
        ("typo", "grader.check('q9')"),
        ("export", "grader.export()"),
    ]
    finished = subprocess.run(
        [sys.executable, "-c", KERNEL],
        input=json.dumps(cells),
        env=os.environ | {"PYTHONPATH": str(Path("site").resolve()), "IPYTHONDIR": "ipython"},
        capture_output=True,
        encoding="utf-8",
    )
    assert re.findall(r"(\d) of 1 case passed", finished.stdout) == ["0", "1"], finished
    assert "ZeroDivisionError" in finished.stdout
    assert "cell 2" in finished.stdout.lower()
    assert "there is no public check for 'q9'" in finished.stderr
    assert ZipFile("kit/hw.zip").read("hw.ipynb") == files["hw.ipynb"]
