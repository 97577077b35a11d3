"""Reading otter-grader's and nbgrader's files: questions, points, data files and errors."""

import json

import pytest
from notebook_courses import (
    COURSES,
    NOTEBOOK,
    START_OTTER,
    block,
    case,
    code,
    graded,
    markdown,
    notebook,
    ok_file,
    ok_test,
    question,
    raw,
    role,
)
from support import grader_here, write

from grader import api
from grader.common.errors import AssignmentError
from grader.notebooks import reading
from grader.notebooks.model import ManualQuestion, Seed

ONE = case("x", "1")
TEST_CELL = graded("t", 1, "assert x == 1")


@pytest.fixture
def read(tmp_path):
    def read_files(files, paths=None, **options):
        files = {NOTEBOOK: files} if isinstance(files, str | bytes) else files
        return reading.read(write(tmp_path, files), paths or [next(iter(files))], **options)

    return read_files


def checks(tests):
    return [check for each in tests.questions for check in each.checks]


@pytest.mark.parametrize("name", COURSES)
def test_points_are_the_real_tools(read, name):
    tests = read(COURSES[name].files, [NOTEBOOK])
    expected = {question: row[0] for question, row in COURSES[name].scores.items()}
    assert {question.name: question.points for question in tests.questions} == expected
    assert list(tests.files) == ["numbers.txt"]


def test_tests_in_the_metadata_are_hidden_unless_they_say_otherwise(read):
    test = ok_test("q1", ONE, ONE | {"hidden": False, "failure_message": "Look again."})
    stored = {"OK_FORMAT": True, "tests": {"q1": test, "q2": ok_test("q2")}}
    tests = read(notebook(code("grader.check('q1')\ngrader.check('q2')"), otter=stored))
    assert tests.warnings == ("hw.ipynb checks q2, for which there are no tests",)
    assert [(c.name, c.points, c.hidden, c.failure_message) for c in checks(tests)] == [
        ("q1 - 1", 0.5, True, ""),
        ("q1 - 2", 0.5, False, "Look again."),
    ]
    assert not tests.solution


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_old_files_are_read_however_they_were_saved(read, encoding):
    old = "test = {'name': 'q', 'suites': [{'cases': [{'code': '''\r\n >>> x\r\n 'é'\r\n'''}]}]}"
    files = {f"tests/q{n}.py": old.encode(encoding) for n in (10, 2)} | {"tests/__init__.py": ""}
    tests = read(files, ["tests"])
    # Both are named q, so each goes by its file's name.
    assert [each.name for each in tests.questions] == ["q2", "q10"]
    assert checks(tests)[0].code == "\n>>> x\n'é'\n"


def test_a_public_function_holds_nothing_of_a_hidden_one(read):
    source = """
        from otter.test_files import test_case
        import math
        OK_FORMAT = False
        name = "q1"
        THIRD = 1 / 3
        SECRET = [41]
        SECRET.append(42)
        def is_close(a, b): return math.isclose(a, b)
        @test_case(points=THIRD)
        def test_public(x): assert is_close(x, 1)
        @test_case(points=1, hidden=True)
        def test_hidden(x): assert x in SECRET
    """
    public, hidden = checks(read({"tests/q1.py": source}))
    assert (public.points, public.hidden, hidden.hidden) == (1 / 3, False, True)
    assert "SECRET" not in public.code
    for check, answer in (public, 1), (hidden, 42):
        namespace = {}
        exec(check.code, namespace)
        namespace[check.function](answer)
        with pytest.raises(AssertionError):
            namespace[check.function](0)


def test_a_master(read):
    tests = read(COURSES["otter-master"].files)
    assert [(c.code, c.points, c.hidden) for c in tests.questions[0].checks] == [
        (">>> square(2)\n4\n", 1, False),
        (">>> n = 3\n>>> square(n)\n9\n", 1, True),
        (">>> square(-4)\n16\n", 3, True),
    ]
    assert tests.manual == (ManualQuestion("essay", 4),)
    assert tests.seed == Seed(42, "rng_seed", 7)
    assert list(tests.hidden_files) == ["secret.txt"]
    solved = ["".join(cell["source"]) for cell in json.loads(tests.solution)["cells"]]
    assert solved[2::2] == [f'grader.check("{name}")' for name in ("cells", "fences", "seeded")]


def test_a_master_from_before_otter_4(read):
    master = notebook(
        markdown("```\nBEGIN ASSIGNMENT\nfiles:\n  - a.csv\n```"),
        markdown("Set x.\n\n```\nBEGIN QUESTION\nname: q1\npoints:\n  each: 2\n```"),
        code("x = 1 # SOLUTION"),
        code("## Test ##\nx > 0", "True"),
        code("# HIDDEN TEST\nx", "1"),
        code("x = 5"),
        markdown("Why?\n```\nBEGIN QUESTION\nname: q2\nmanual: true\npoints: 3\n```"),
        markdown("**SOLUTION:** Because."),
    )
    tests = read({NOTEBOOK: master, "a.csv": "1"})
    assert [(c.points, c.hidden) for c in checks(tests)] == [(2, False), (2, True)]
    assert (tests.manual, list(tests.files)) == ((ManualQuestion("q2", 3),), ["a.csv"])
    solved = ["".join(cell["source"]) for cell in json.loads(tests.solution)["cells"]]
    assert solved[1:] == ["x = 1 # SOLUTION", 'grader.check("q1")', "x = 5"]


def test_a_master_with_functions_and_a_config_file(read):
    test = code("def test_x(x):\n    assert x == 1\n\ntest_x(x) # IGNORE")
    master = notebook(
        raw("# ASSIGNMENT CONFIG\nconfig_file: all.yml"), *question("name: q", code("x = 1"), test)
    )
    settings = "tests: {ok_format: false}\ngenerate: {seed: 3, points_possible: 10}"
    tests = read({NOTEBOOK: master, "all.yml": settings})
    assert [(c.function, c.hidden) for c in checks(tests)] == [("test_x", False)]
    assert (tests.seed, tests.sources) == (Seed(3), ("all.yml", NOTEBOOK))
    assert (tests.questions[0].points, tests.warnings) == (10, ())


@pytest.mark.parametrize("setting", ["plugins: [a.B]", "generate: {grade_from_log: true}"])
def test_a_setting_that_would_change_a_score_is_refused(read, setting):
    cells = question("name: q", code("x = 1"), code("assert x"))
    with pytest.raises(AssignmentError, match="can change a score"):
        read({NOTEBOOK: notebook(raw(f"# ASSIGNMENT CONFIG\n{setting}"), *cells)})


def test_an_nbgrader_source(read):
    tests = read(COURSES["nbgrader"].files)
    visible, whole = tests.questions[1].checks
    assert (visible.code, visible.points, visible.hidden) == ("assert double(2) == 4", 0, False)
    assert (whole.points, whole.hidden) == (2, True)
    assert {name: cell.source for name, cell in tests.locked.items()} == {"given": "LIMIT = 10"}
    essay, task = tests.manual
    assert (essay.points, task.points) == (3, 2)
    assert tests.has_solutions


def test_a_release_with_early_metadata_has_no_solution(read):
    stub = "# YOUR CODE HERE\nraise NotImplementedError()"
    release = notebook(
        code(stub, nbgrader={"solution": True, "checksum": "abc", "points": ""}),
        code("assert x", nbgrader={"grade": True, "grade_id": "t", "points": "2.5"}),
    )
    tests = read(release)
    assert ([c.points for c in checks(tests)], tests.solution) == ([2.5], "")


def test_data_reaches_the_run_and_solutions_do_not(read, tmp_path):
    hidden = "### BEGIN HIDDEN TESTS\nassert x == open('wanted.txt').read()\n### END HIDDEN TESTS"
    source = notebook(
        markdown("Load `told.csv`, and hand in hw.pdf."),
        code("import helper, mine\nopen(f'days/{n}.csv')\nos.listdir('pictures')"),
        code("%%writefile written.py\nx = 1", **role("a", solution=True)),
        code("import written"),
        graded("t", 1, hidden),
    )
    given = ["days/1.csv", "helper.py", "listed.bin", "pictures/a.png", "table.dat", "told.csv"]
    withheld = ["hw.py", "hw.pdf", "solution.py", "mine.py", "written.py", "pictures/solution.png"]
    withheld += ["roster.csv", "old.ipynb", "class/ada/hw.ipynb", "class/ada/told.csv"]
    files = {NOTEBOOK: source, **dict.fromkeys([*given, *withheld, "wanted.txt"], "")}
    files["helper.py"] = "open('table.dat')"
    tests = read(files, shared=["listed.bin"], private=[tmp_path / "mine.py"])
    assert (list(tests.files), list(tests.hidden_files)) == (given, ["wanted.txt"])


def with_hidden_test(public, hidden):
    region = f"{public}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    files = {"data/in.csv": "", "data/keys/out.csv": "", "check.py": "open('data/keys/out.csv')"}
    return {NOTEBOOK: notebook(code("open('data/in.csv')"), graded("t", 1, region)), **files}


@pytest.mark.parametrize("public", ["join('data', 'in.csv')", "f'{name}.csv'", "name + '.csv'"])
@pytest.mark.parametrize(
    "hidden", ["open('data/keys/out.csv')", "join(KEYS, 'out.csv')", "import check"]
)
def test_a_folder_or_pattern_does_not_publish_a_hidden_tests_file(read, public, hidden):
    tests = read(with_hidden_test(public, hidden))
    assert list(tests.files) == ["data/in.csv"]
    assert "data/keys/out.csv" in tests.hidden_files


def test_a_public_package_does_not_publish_a_hidden_tests_module(read):
    files = with_hidden_test("import tools", "import check")
    files |= {"check.py": "from tools import key", "tools/__init__.py": "", "tools/key.py": ""}
    tests = read(files)
    assert list(tests.files) == ["data/in.csv", "tools/__init__.py"]
    assert list(tests.hidden_files) == ["check.py", "tools/key.py"]


def test_a_name_in_two_folders_publishes_only_the_public_one(read):
    files = with_hidden_test("pass", "open('more/in.csv')") | {"more/in.csv": ""}
    tests = read(files)
    assert (list(tests.files), list(tests.hidden_files)) == (["data/in.csv"], ["more/in.csv"])


@pytest.mark.parametrize(
    ("public", "hidden"),
    [
        ("listdir('data')", "glob('data/keys/*')"),
        ("listdir('data')", "join(DATA, 'keys', name)"),
        ("pass  # We also compare with out.csv", "open('data/keys/out.csv')"),
    ],
)
def test_a_file_that_may_be_public_or_hidden_must_be_declared(read, public, hidden):
    files = with_hidden_test(public, hidden)
    with pytest.raises(AssignmentError, match=r"may see data/keys/out\.csv.*`shared_files`"):
        read(files)
    assert "data/keys/out.csv" in read(files, shared=["data/keys/out.csv"]).files


def test_a_source_folder_is_released_whole(read):
    files = {f"source/{NOTEBOOK}": notebook(TEST_CELL), "source/a.dat": "", "source/hw.py": ""}
    tests = read(files | {"b.dat": ""})
    assert (tests.home, list(tests.files)) == ("source", ["a.dat"])


@pytest.mark.parametrize(
    ("beside", "given"),
    [
        ({}, ["a.csv", "b.csv"]),
        ({NOTEBOOK: notebook(code("import m; 'a.csv'"))}, ["a.csv", "m.py"]),
    ],
)
def test_a_folder_of_tests_gets_the_data_above_it(read, beside, given):
    files = {"tests/q1.py": ok_file("q1", ONE), "a.csv": "", "b.csv": "", "m.py": "", **beside}
    assert list(read(files, ["tests"]).files) == given


def master(*tests, settings="name: q1"):
    return notebook(*question(settings, code("x = 1"), *tests))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("{", "hw.ipynb can't be read as a Jupyter notebook"),
        (b"", "hw.ipynb can't be read as a Jupyter notebook"),
        ('{"worksheets": []}', "format 3"),
        (notebook(kernelspec={"language": "R"}), "a notebook in R"),
        (notebook(START_OTTER), "hw.ipynb has no tests"),
        ({"tests/q1.py": ok_file("q1", ONE, points=[1, 2])}, "q1.py: `points` lists 2 values"),
        ({"tests/q1.py": ok_file("q1", ONE | {"points": 2}, points=1)}, "q1.py: the cases have 2"),
        ({"tests/q1.py": ok_file("q1", ONE, points="many")}, "q1.py: .*points"),
        ({"tests/q1.py": ok_file("q1", {"code": ">>>x"})}, "q1.py: .*lacks blank after >>>"),
        ({"tests/q1.py": "OK_FORMAT = True\ntest = {"}, "q1.py, line 2: "),
        ({"tests/q1.py": "OK_FORMAT = True\ntest = nothing"}, "q1.py raises NameError"),
        ({"tests/q1.py": ok_file("q1", ONE), "tests/q2.py": ""}, "q2.py lies among otter's tests"),
        ({"tests/a.py": ok_file("a", ONE), "tests/b.py": "test = {"}, "b.py, line 1: "),
        (master(code("x ==")), "hw.ipynb, cell 6, line 1: invalid syntax"),
        (master(code("x == 1")), "cell 6: this test has no saved output"),
        (
            master(code('""" # BEGIN TEST CONFIG\nhiden: true\n""" # END TEST CONFIG')),
            "cell 6: a test has no setting 'hiden'. Did you mean 'hidden'",
        ),
        (master(markdown("x")), "cell 6: a block of tests may hold only code"),
        (master(settings="points: 1"), "cell 1: .*`name`"),
        (master(settings="name: [q"), "cell 1: the settings are not valid YAML"),
        (notebook(raw("# BEGIN QUESTION\nname: q")), "cell 1: .* has no `# END QUESTION`"),
        (notebook(*block("TESTS")), "cell 1: `# BEGIN TESTS` comes outside a question"),
        (notebook(TEST_CELL, TEST_CELL), "cell 2: an earlier cell also has the grade_id t"),
        (notebook(graded("t", None, "")), "cell 1: t is graded, but has no points"),
        (notebook(graded("t", 1, "# BEGIN HIDDEN TESTS")), "cell 1: .* no `END HIDDEN TESTS`"),
        (notebook(graded("t", 1, "### AUTOTEST x")), "cell 1: AUTOTEST"),
        (
            {
                NOTEBOOK: notebook(TEST_CELL),
                "nbgrader_config.py": "c.ClearHiddenTests.begin_test_delimeter = 'SECRET'",
            },
            "only `BEGIN HIDDEN TESTS` is recognized",
        ),
        (notebook(TEST_CELL, code("# BEGIN HIDDEN TESTS")), "cell 2: it has hidden tests"),
        (
            {NOTEBOOK: master(code("import m\nx", "1")), "m.py": "# BEGIN SOLUTION"},
            "uses m.py, which is marked as having a solution",
        ),
    ],
    ids=lambda value: "",
)
def test_errors_name_the_file_the_cell_and_the_cause(read, files, message):
    with pytest.raises(AssignmentError, match=message):
        read(files)


def test_pytest_files_are_not_taken_for_otters(tmp_path):
    write(tmp_path, {"test_a.py": "test = {'a': 1}\ndef test_case(): pass"})
    assert not reading.is_notebook_tests(tmp_path)


def test_new_finds_the_notebook_beside_a_folder_of_tests(tmp_path):
    files = {"tests/q1.py": ok_file("q1", ONE), "lab.ipynb": notebook(START_OTTER), "a.dat": ""}
    status, said = grader_here(["new", "--from-tests", str(write(tmp_path, files) / "tests")])
    assert status == 0, said
    assert "Students hand in lab.ipynb, for 1 question" in said
    assert "Students are given your a.dat" in said


def test_new_makes_an_exercise_of_each_notebook(tmp_path):
    write(tmp_path, {"nbgrader_config.py": "c.ExecutePreprocessor.timeout = 90"})
    files = dict.fromkeys(["a.ipynb", "b.ipynb"], notebook(TEST_CELL))
    source = write(tmp_path / "source" / "ps1", files)
    status, said = grader_here(["new", str(tmp_path / "made"), "--from-tests", str(source)])
    assert status == 0, said
    exercises = api.load(tmp_path / "made").exercises
    assert [(e.file, e.limits.cell_seconds) for e in exercises] == [(name, 90) for name in files]
