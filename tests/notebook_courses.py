"""Made-up notebook courses, with the scores that the real otter-grader and nbgrader give them.

`tests/notebooks/test_courses.py` checks our scores against these, and `.ci/oracles` checks the real
tools'. Each question is named after the rule that it tests. This file imports nothing of ours.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

NOTEBOOK = "hw.ipynb"


@dataclass
class Course:
    tool: str  # "otter generate", "otter assign" or "nbgrader"
    files: dict[str, str]  # the teacher's
    students: dict[str, str]
    # Each question's points, and then each student's score, in the order of `students`.
    scores: dict[str, tuple[float, ...]]
    students_files: dict[str, str] = field(default_factory=dict)  # besides their notebooks
    to_mark: dict[str, set[str]] = field(default_factory=dict)  # what nbgrader leaves to a person

    def write(self, folder: Path) -> None:
        """Into `teacher` and `class`."""
        files = {f"teacher/{name}": content for name, content in self.files.items()}
        files |= {f"class/{name}/{NOTEBOOK}": content for name, content in self.students.items()}
        files |= {f"class/{name}": content for name, content in self.students_files.items()}
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content, "utf-8")

    def expected(self, student: str) -> dict[str, tuple[float, float]]:
        """Each question's score and points."""
        column = 1 + list(self.students).index(student)
        return {name: (row[column], row[0]) for name, row in self.scores.items()}


def code(source, output=None, **metadata):
    result = {"output_type": "execute_result", "execution_count": 1, "metadata": {}}
    outputs = [result | {"data": {"text/plain": output}}] if output else []
    cell = {"cell_type": "code", "source": dedent(source).strip("\n"), "metadata": metadata}
    return cell | {"outputs": outputs, "execution_count": 1 if output else None}


def markdown(source, **metadata):
    return {"cell_type": "markdown", "source": dedent(source).strip("\n"), "metadata": metadata}


def raw(source):
    return markdown(source) | {"cell_type": "raw"}


def notebook(*cells, **metadata):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells)]
    metadata = {"kernelspec": kernel, **metadata}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})


def case(source, output, **settings):
    return {"code": f">>> {source}\n{output}", **settings}


def ok_test(name, *cases, **settings):
    return {"name": name, "suites": [{"type": "doctest", "cases": list(cases)}], **settings}


def ok_file(name, *cases, **settings):
    return f"OK_FORMAT = True\ntest = {ok_test(name, *cases, **settings)!r}\n"


def block(name, *cells, settings=""):
    return [raw(f"# BEGIN {name}\n{settings}"), *cells, raw(f"# END {name}")]


def question(settings, solution, *tests):
    cells = [*block("SOLUTION", solution), *(block("TESTS", *tests) if tests else [])]
    return block("QUESTION", *cells, settings=settings)


def role(grade_id, **settings):
    """A cell's nbgrader metadata."""
    plain = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return {"nbgrader": plain | {"grade_id": grade_id, **settings}}


def graded(grade_id, points, source):
    return code(source, **role(grade_id, grade=True, locked=True, points=points))


START_OTTER = code("import otter\ngrader = otter.Notebook()")


def _otter_files():
    a, b = case("a", "1", hidden=False), case("b", "2")
    tests = {
        "share_one_point": ok_file("share_one_point", a, b),
        "share_the_rest": ok_file("share_the_rest", a | {"points": 1}, b, a, points=4),
        "others_get_zero": ok_file("others_get_zero", a | {"points": 2}, b),
        "zero_is_no_points": ok_file("zero_is_no_points", a | {"points": 0}, b),
        "unused_total": ok_file("unused_total", a | {"points": 1}, b | {"points": 2}, points=9),
        "list_of_points": ok_file("list_of_points", a, b, points=[3, 5]),
        "all_or_nothing": ok_file("all_or_nothing", a, b, points=2, all_or_nothing=True),
        "exact_output": ok_file("exact_output", case("half", "0.5", hidden=False)),
        "in_its_place": ok_file("in_its_place", case("early", "'then'", hidden=False)),
        "last_check": ok_file("last_check", case("twice", "2", hidden=False)),
        "at_the_end": ok_file("at_the_end", case("late", "'now'")),
        "after_metadata": ok_file("after_metadata", case("tagged", "1")),
        "ignored_cell": ok_file("ignored_cell", case("kept", "True")),
        "data_file": ok_file("data_file", case("total", "12", hidden=False)),
        "other_name": ok_file("Question 7", case("early", "'then'")),
        "exceptions": dedent("""
            from otter.test_files import test_case

            OK_FORMAT = False
            name = "exceptions"
            points = 6
            WANTED = 2

            @test_case(points=1)
            def test_a(a, undefined):
                assert a == 1 and undefined is None

            @test_case(hidden=True)
            def test_b(env):
                assert env["b"] == WANTED
        """),
    }
    reads = code("total = sum(map(int, open('numbers.txt')))")
    # The files win over these.
    stale = {"OK_FORMAT": True, "tests": {"last_check": ok_test("last_check", case("0", "0"))}}
    right = notebook(
        START_OTTER,
        code("a, b, half, kept = 1, 2, 1 / 2, True"),
        code("raise ValueError('a scratch cell')"),
        code("kept = False", tags=["otter_ignore"]),
        code("early, late, twice = 'then', 'then', 1"),
        code("grader.check('in_its_place')"),
        code("grader.check('other_name')"),
        code("grader.check('last_check')"),
        code("tagged = 1", otter={"tests": ["after_metadata"]}),
        code("early, late, twice, tagged = 'now', 'now', 2, 0"),
        code("grader.check('last_check')"),
        reads,
    )
    wrong = notebook(
        START_OTTER,
        code("a, b, half, kept = 1, 3, 0.5000001, True"),
        code("kept = False"),
        code("early, late, twice = 'now', 'now', 2"),
        code("grader.check('in_its_place')"),
        code("grader.check('other_name')"),
        code("grader.check('last_check')"),
        code("tagged = 0", otter={"tests": ["after_metadata"]}),
        code("early, late, twice, tagged = 'then', 'then', 1, 1"),
        code("grader.check('last_check')"),
        otter=stale,
    )
    files = {f"tests/{name}.py": source for name, source in tests.items()}
    files |= {NOTEBOOK: notebook(START_OTTER, reads, otter=stale), "numbers.txt": "5\n7\n"}
    scores = {
        "share_one_point": (1, 1, 0.5),
        "share_the_rest": (4, 4, 2.5),
        "others_get_zero": (2, 2, 2),
        "zero_is_no_points": (1, 1, 0),
        "unused_total": (3, 3, 1),
        "list_of_points": (8, 8, 3),
        "all_or_nothing": (2, 2, 0),
        "exact_output": (1, 1, 0),
        "in_its_place": (1, 1, 0),
        "last_check": (1, 1, 0),
        "at_the_end": (1, 1, 0),
        "after_metadata": (1, 1, 0),
        "ignored_cell": (1, 1, 0),
        "data_file": (1, 1, 0),
        "Question 7": (1, 1, 0),
        "exceptions": (6, 6, 1),
    }
    return Course("otter generate", files, {"right": right, "wrong": wrong}, scores)


def _otter_master():
    config = """
        # ASSIGNMENT CONFIG
        files: [numbers.txt]
        autograder_files: [secret.txt]
        export_cell: false
        generate: true
        seed: {variable: rng_seed, autograder_value: 42, student_value: 7}
    """
    configured = '""" # BEGIN TEST CONFIG\npoints: 3\nhidden: true\n""" # END TEST CONFIG\n'
    fenced = "```otter\n# {}\n```".format
    master = notebook(
        raw(config),
        *question(
            "name: cells\npoints: 5",
            code("def square(x):\n    return x * x # SOLUTION"),
            code("square(2)", "4"),
            code("# HIDDEN\nn = 3\nsquare(n)", "9"),
            code(configured + "square(-4)", "16"),
            code("## Ignore ##\nsquare(5)", "0"),
        ),
        markdown("Add them up.\n" + fenced("BEGIN QUESTION\nname: fences\npoints: 2")),
        markdown(fenced("BEGIN SOLUTION")),
        code("total = sum(map(int, open('numbers.txt'))) # SOLUTION"),
        markdown(fenced("END SOLUTION") + "\n" + fenced("BEGIN TESTS")),
        code("total > 0", "True"),
        code("# HIDDEN\ntotal == int(open('secret.txt').read())", "True"),
        markdown(fenced("END TESTS") + "\n" + fenced("END QUESTION")),
        *question("name: seeded", code("total = rng_seed # SOLUTION"), code("total", "42")),
        *question("name: essay\nmanual: true\npoints: 4", markdown("Because it is.")),
    )

    def student(square, total):
        return notebook(
            START_OTTER,
            code(f"def square(x):\n    return {square}"),
            code("grader.check('cells')"),
            code(f"total = {total}"),
            code("grader.check('fences')"),
            code("rng_seed = 7"),
            code("total = rng_seed"),
            code("grader.check('seeded')"),
        )

    return Course(
        "otter assign",
        {NOTEBOOK: master, "numbers.txt": "5\n7\n", "secret.txt": "12\n"},
        {
            "right": student("x ** 2", "sum(int(line) for line in open('numbers.txt'))"),
            "wrong": student("x * abs(x)", "5"),
        },
        {"cells": (5, 5, 2), "fences": (2, 2, 1), "seeded": (1, 1, 1)},
    )


def _nbgrader():
    given = code("LIMIT = 10", **role("given", locked=True))
    visible = "assert double(2) == 4\n"
    hidden = "### BEGIN HIDDEN TESTS\nassert double(3) == 6\n### END HIDDEN TESTS"

    def cells(answer, later, tests=visible, given=given, points=2):
        return [
            given,
            code(answer, **role("answer", solution=True)),
            graded("error", 1, "assert double(5) == 10"),
            graded("hidden_region", points, tests),
            graded("standard_error", 1, "complain()"),
            graded("number", 4, "credit"),
            graded("other_result", 1, "'done'"),
            graded("locked_cell", 1, "assert LIMIT == 10"),
            graded("data_file", 1, "assert open('numbers.txt').read().split() == ['5', '7']"),
            graded("in_its_place", 1, "assert early == 'then'"),
            code(later),
        ]

    right = """
        def double(x): return 2 * x
        def complain(): print("fine")
        credit, early = 4, "then"
    """
    wrong = """
        import sys
        def double(x): return x * x
        def complain(): print("oh", file=sys.stderr)
        credit, early = 1.5, "now"
        raise NotImplementedError
    """
    essay = role("essay", grade=True, solution=True, points=3)
    task = markdown("Tidy up.", **role("task", task=True, locked=True, points=2))
    source = cells(right, "", visible + hidden)
    unanswered = markdown("YOUR ANSWER HERE", **essay)
    tampered = cells(wrong, "early = 'then'", "pass", given | {"source": "LIMIT = 0"}, points=50)
    moved = cells(right, "early = 'now'")
    moved[1] = markdown(right, **role("answer", solution=True))  # It becomes code again.
    moved[-2:] = reversed(moved[-2:])
    moved.append(code("import time\ntime.sleep(35)\nin_time = False"))
    last = graded("slow_cell", 1, "assert 'in_time' not in globals()")
    return Course(
        "nbgrader",
        {
            NOTEBOOK: notebook(*source, last, markdown("It is.", **essay), task),
            "numbers.txt": "5\n7\n",
        },
        {
            "right": notebook(*cells(right, "early = 'now'"), last, markdown("So.", **essay), task),
            "wrong": notebook(*tampered, last, unanswered, task),
            "moved": notebook(*moved, last, unanswered, task),
        },
        {
            "error": (1, 1, 0, 1),
            "hidden_region": (2, 2, 0, 2),
            "standard_error": (1, 1, 0, 1),
            "number": (4, 4, 1.5, 4),
            "other_result": (1, 1, 1, 1),
            "locked_cell": (1, 1, 1, 1),
            "data_file": (1, 1, 1, 1),
            "in_its_place": (1, 1, 0, 0),
            "slow_cell": (1, 1, 1, 1),
        },
        students_files={"wrong/numbers.txt": "0\n"},
        to_mark={"right": {"essay", "task"}, "wrong": {"task"}, "moved": {"task"}},
    )


COURSES = {"otter-files": _otter_files(), "otter-master": _otter_master(), "nbgrader": _nbgrader()}
