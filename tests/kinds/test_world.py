"""A teacher's own world: the one in docs/worlds.md, taken from that page."""

import pytest
from support import files_in_page, grader, write

from grader.common.errors import AssignmentError
from grader.loading import load as loading

FILES = files_in_page("worlds.md")


def changed(old="", new=""):
    assert old in FILES["world.py"]
    return write("guess", FILES | {"world.py": FILES["world.py"].replace(old, new)})


def test_the_documented_world_works():
    folder = changed()
    grader("record", folder)
    grader("verify", folder)
    assert "passed  found it in" in grader("check", folder, folder / "solution.py")


@pytest.mark.parametrize(
    ("script", "verdict", "words"),
    [
        ("answer(1)", "wrong", "answered 1"),
        ("", "wrong", "never called answer()"),
        ("for n in range(100): is_below(n)", "timeout", "over 20 calls"),
        ("is_below('x')", "crashed", "TypeError: is_below(): give it a whole number"),
        ("answer(guess=37)", "passed", "found it"),
    ],
)
def test_verdicts(bench, script, verdict, words):
    case = bench.using(changed()).case(f"from oracle import *\n{script}")
    assert case.verdict == verdict
    assert words in case.message


def test_the_worlds_own_time_is_not_charged_and_its_printing_is_the_scripts(bench):
    slow = "import time; time.sleep(0.3); print('thinking'); self.asked += 1"
    folder = changed("self.asked += 1", slow)
    write(folder, {"assignment.toml": FILES["assignment.toml"] + "\n[limits]\nseconds = 0.1"})
    case = bench.using(folder).case(
        "from oracle import *\nprint(1); is_below(1); is_below(2); answer(37)"
    )
    assert (case.verdict, case.output) == ("passed", "1\nthinking\nthinking\n")


def test_a_script_that_blocks_is_stopped(bench):
    folder = write(
        changed(), {"assignment.toml": FILES["assignment.toml"] + "\n[limits]\nseconds = 0.1"}
    )
    assert (
        bench.using(folder).case("import threading\nthreading.Event().wait(5)").verdict == "timeout"
    )


def test_a_bug_in_the_world_is_not_the_students(bench):
    case = bench.using(changed("self.asked += 1", "self.asked += None")).case(
        "import oracle\noracle.is_below(1)"
    )
    assert (case.verdict, case.score) == ("error", None)
    assert "world.py, line" in case.message


def test_a_world_that_lacks_a_function_is_a_bad_assignment():
    with pytest.raises(AssignmentError, match="is_below"):
        loading.load(changed("def is_below", "def is_under"))
