"""pytest --assignment=... --submission=..."""

import sys
from pathlib import Path

import pytest
from support import IDENTITY, ROOT, make_assignment, numbered_cases, run, write

PYTEST = sys.executable, "-m", "pytest", "-p", "no:cacheprovider"
TRAP = "open('sprung', 'w').close()\n"


@pytest.fixture(autouse=True)
def _a_small_class(_work_apart):
    make_assignment("a", cases=numbered_cases(2))
    zero = "def f(x):\n    print('::error::x')\n    return 0"
    write("class", {"right/answer.py": IDENTITY, "zero/answer.py": zero, "zero/conftest.py": TRAP})
    write(".", {"test_unrelated.py": TRAP})


@pytest.mark.parametrize("options", [[], ["-n", "2"], ["--grader-portable"]])
@pytest.mark.slow
def test_an_item_for_each_submission_and_case_and_nothing_else(options):
    said = run(*PYTEST, "--assignment=a", "--submission=class", *options, status=1)
    assert "1 failed, 3 passed" in said
    assert "FAILED zero::case-1 - wrong: result: expected 1, got 0" in said
    assert not any(line.lstrip().startswith("::") for line in said.splitlines())
    assert not Path("sprung").exists()


def test_the_first_item_does_not_wait_for_students_whose_items_come_later():
    reverse = "def pytest_collection_modifyitems(items):\n    items.reverse()\n"
    reverse += "def pytest_runtest_teardown(item):\n"
    reverse += "    print('GRADED', [name for name, it in item._grading._ahead.items() if it])"
    write(".", {"reverse.py": reverse})
    said = run(*PYTEST, "--assignment=a", "--submission=class", "-s", "-p", "reverse", status=1)
    assert said.partition("GRADED ")[2].startswith("['zero']")


def test_items_can_be_selected():
    said = run(*PYTEST, "--assignment=a", "--submission=class", "-k", "case-0")
    assert "2 passed, 2 deselected" in said


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--assignment=a", "--submission", "class/zero"], "equals sign"),
        (["--assignment=a"], "give both"),
        (["--assignment=b", "--submission=class"], "no assignment 'b'"),
    ],
)
def test_bad_usage(options, words):
    assert words in run(*PYTEST, *options, status=4)
    assert not Path("sprung").exists()


def test_the_backstop_firing_is_an_error_not_a_verdict():
    hurry = "import pytest\ndef pytest_itemcollected(item):\n"
    hurry += "    assert item.get_closest_marker('timeout').args[0] >= 60\n"
    hurry += "    item.add_marker(pytest.mark.timeout(0.4), append=False)"
    write(".", {"hurry.py": hurry, "slow.py": "import time\ndef f(x):\n    time.sleep(1.5)"})
    said = run(*PYTEST, "--assignment=a", "--submission=slow.py", "-p", "hurry", status=1)
    assert said.count("\nerror: the grader failed") == 2


@pytest.mark.slow
def test_the_root_conftest_is_enough_in_a_checkout():
    options = "--assignment=skumleskogen", "--submission=reference/skumleskogen/oving10.py"
    plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "21 passed" in run(*PYTEST, "-p", "pytest_timeout", *options, cwd=ROOT, **plugins)


def test_cases_that_fail_alike_get_one_section_and_are_all_counted():
    write(".", {"idle.py": "def f(x):\n    pass\n"})
    said = run(*PYTEST, "--assignment=a", "--submission=idle.py", status=1)
    assert said.count(">>> f(") == 1
    assert "1 more case fails in the same way: case-1" in said
    assert ": case-1 __" not in said
    assert "2 failed" in said


@pytest.mark.parametrize("more", [["class/zero"], ["-n", "2", "class/zero"], []])
def test_no_conftest_is_loaded(more):
    write(".", {"conftest.py": TRAP, "test1/conftest.py": TRAP})
    run(*PYTEST, "--assignment=a", "--submission=class/zero", *more, status=1)
    assert not Path("sprung").exists()
