"""What a run of a teacher's tests can reach, and what a kit holds."""

import pytest
from support import IDENTITY, grader, needs_kernel, write

from grader.common.errors import AssignmentError
from grader.handout import kit

PUBLIC = "from answer import f\ndef test_public(): assert f('data') == 1\n"
HIDE = '[[test]]\nname = "test_hidden"\nhidden = true'
LISTS_ITS_FOLDER = """
    import os
    def f(x):
        print(*sorted(f"{up}/{name}" for up, _, names in os.walk(".") for name in names))
"""


def test_a_public_run_holds_what_the_kit_holds_and_no_run_the_reference(bench):
    hidden = "import oracle\nfrom answer import f\ndef test_hidden(): f('data/big.txt')"
    files = {"test_h.py": hidden, "oracle.py": "", "solution.py": "def f(x): return 1"}
    files |= {"data/small.txt": "a", "data/big.txt": "b", "notes.ipynb": "{}"}
    settings = 'hidden_tests = ["test_h.py"]\nreference = "solution.py"'
    bench.given_tests(PUBLIC + "SMALL = 'small.txt'", settings, files)
    public, hidden = ({*case.output.split()} for case in bench.grade(LISTS_ITS_FOLDER).cases)
    public, hidden = ({name for name in run if ".pyc" not in name} for run in (public, hidden))
    assert public == {"./answer.py", "./test_it.py", "./data/small.txt"}
    assert hidden - public == {"./test_h.py", "./oracle.py", "./data/big.txt"}
    in_kit = {name.removeprefix("assignment") for name in kit.build(bench.assignment)}
    assert {name[1:] for name in public - {"./answer.py"}} <= in_kit
    assert not {name[1:] for name in hidden - public} & in_kit
    assert bench.verdicts("import oracle\ndef f(x): return 1")["test_hidden"] == "forbidden"


def test_a_hidden_test_in_a_public_file_leaves_no_trace(bench):
    tests = """
        from answer import f
        BIG = f("SECRET")
        def test_hidden(): assert BIG == 1
        def test_public(): assert f("a") == 1
    """
    hidden, public = bench.given_tests(tests, HIDE).grade("def f(x): print(x)").cases
    assert "SECRET" in hidden.output
    assert "SECRET" not in public.output + public.message + public.input
    assert public.cause_label == "fails at test_it.py:5"
    assert not [
        name for name, content in kit.build(bench.assignment).items() if b"SECRET" in content
    ]


def test_a_hidden_test_finds_the_state_that_a_public_one_left(bench):
    tests = """
        import answer
        def test_public(): answer.SEEN.append(1)
        def test_hidden(): assert answer.SEEN
    """
    assert bench.given_tests(tests, HIDE).grade("SEEN = []").score == 2
    assert bench.case("SEEN = []", "test_hidden").passed


@pytest.mark.parametrize(
    ("tests", "settings", "words"),
    [
        (
            "from answer import f\nWANT = {'a': 1, 'b': 2}\n"
            "def test_public(): assert f(1) == WANT['a']\n"
            "def test_hidden(): assert f(2) == WANT['b']",
            HIDE,
            r"only hidden tests use WANT\['b'\]",
        ),
        (
            "import pytest, answer\n@pytest.mark.parametrize('n', [1, 2])\n"
            "def test_it(n): answer.f(n)",
            '[[test]]\nname = "test_it[2]"\nhidden = true',
            "Move the hidden tests",
        ),
        (
            "import answer, solution\ndef test_it(): assert answer.f(1) == solution.f(1)",
            'reference = "solution.py"',
            "import the reference",
        ),
        ("import solution\ndef test_it(): assert solution.f(1) == 1", "", "never use it"),
    ],
    ids=["table", "parameters", "reference", "unused"],
)
def test_tests_that_would_leak_or_pass_everyone_are_refused(bench, tests, settings, words):
    with pytest.raises(AssignmentError, match=words):
        bench.given_tests(tests, settings, {"solution.py": IDENTITY})


@needs_kernel
@pytest.mark.parametrize(
    "line",
    [
        "os.remove(answer.PATH)",
        "open(answer.PATH).read()",
        "subprocess.run(['rm', answer.PATH], check=True)",
        "subprocess.run(['cat', answer.PATH], check=True)",
    ],
)
def test_neither_a_test_nor_its_program_reaches_outside(bench, tmp_path, line):
    marker = write(tmp_path / "mine", {"marker.txt": "SECRET"}) / "marker.txt"
    bench.given_tests(f"import os, subprocess, answer\ndef test_it(): {line}")
    case = bench.case(f"PATH = {str(marker)!r}")
    assert (case.verdict, marker.read_text()) == ("wrong", "SECRET")
    assert "SECRET" not in case.message + case.output


@needs_kernel
@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("import time\nwhile time.process_time() < 3: pass", "timeout"),
        ("room = b'x' * (300 << 20)", "wrong"),
        (
            "import os, time\nfor _ in range(150): os.fork() or (time.sleep(2), os._exit(0))\n"
            "time.sleep(2)",
            "memory",
        ),
    ],
    ids=["time", "memory", "processes"],
)
def test_a_program_is_held_to_the_tests_limits(bench, script, verdict):
    tests = """
        import subprocess
        def test_it(): assert b"done" in subprocess.check_output(["python", "answer.py"])
    """
    bench.given_tests(tests, "limits = { seconds = 1, memory_mb = 100 }")
    assert bench.case(f"{script}\nprint('done')").verdict == verdict


HELPER_AND_WORK = {
    "a/node.py": "class Node: pass",
    "a/work.py": "def f(): return open('words.txt').read()  # SECRET",
    "a/words.txt": "yes",
    "a/tests/test_ps.py": "import node, work\ndef test_it(): assert work.f() == 'yes'",
}


def test_from_tests_asks_which_of_two_modules_is_the_students(tmp_path):
    write(tmp_path, HELPER_AND_WORK)
    assert "they use node.py and work.py" in grader("new", "--from-tests", "a/tests", status=2)
    assert "never use it" in grader("new", "--from-tests", "a/tests", "--file", "node.py", status=2)
    said = grader("new", "--from-tests", "a/tests", "--file", "work.py")
    assert "Students are given your node.py and words.txt" in said
    grader("check", "a", "a/work.py")
    grader("handout", "a", "kit")
    assert not [path for path in tmp_path.glob("kit/**/*.py") if "SECRET" in path.read_text()]


def test_from_tests_finds_the_students_file_in_a_package(tmp_path):
    files = {
        "a/pytest.ini": "[pytest]\npythonpath = src",
        "a/src/shop/__init__.py": "from .cart import total",
        "a/src/shop/cart.py": "total = sum",
        "a/tests/test_shop.py": "from shop import total\ndef test_it(): assert total([1]) == 1",
        "a/prices.txt": "1",
    }
    write(tmp_path, files)
    said = grader("new", "--from-tests", "a/tests")
    assert "Students hand in src/shop/cart.py" in said
    assert "No test names prices.txt" in said
