"""Cases that state what they want: `prints`, `asks_again` and `exits_with`."""

import json
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import pytest
from support import files_in_page, grader, grader_here, results, write

from grader.common.errors import AssignmentError
from grader.compare import patterns
from grader.loading import load as loading

# Each case, and the check50 check that means the same.
CHECKS = {
    "half": (
        r"dialogue = [['10', '^\s*5\s*$']], asks_again = false",
        r"stdin('10').stdout(r'^\s*5\s*$').exit()",
    ),
    "echo": ("dialogue = [['10', '10']]", "stdin('10').stdout('10')"),
    "word": ("stdin = 'ten', asks_again = true", "stdin('ten').reject()"),
    "prompt": (
        "dialogue = [['ten', '^Number']], asks_again = true",
        "stdin('ten').stdout('^Number').kill()",
    ),
    "eof": ("exits_with = 0", "stdin(EOF, prompt=False).exit(0)"),
}
HALF = """\
import sys
for attempt in range(50):
    try:
        n = int(input("Number: "))
    except ValueError:
        continue
    except EOFError:
        break
    print(n // 2)
    break
"""
ASK, ANSWER = 'input("Number: ")', "print(n // 2)"
# Made-up programs, and the cases that each passes.
PROGRAMS = {
    "right": (HALF, "half word prompt eof"),
    "answer in the prompt": (
        HALF.replace("Number: ", "Number (10 gives 5): ").replace(ANSWER, "pass"),
        "word prompt eof",
    ),
    "printed prompt": (
        HALF.replace(ASK, "print('Number, as 10? ', end='', flush=True) or sys.stdin.readline()"),
        "half word prompt",
    ),
    "banner": ("print('Halves')\n" + HALF, "half word prompt eof"),
    "wordy": (HALF.replace(ANSWER, "print('Half of', n, 'is', n // 2)"), "echo word prompt eof"),
    "standard error": (HALF.replace(ANSWER, "sys.exit(str(n // 2))"), "half word prompt eof"),
    "gives up": (HALF.replace("continue", "break"), "half eof"),
    "never stops": (HALF.removesuffix("    break\n"), "word prompt eof"),
    "status 3": (HALF + "sys.exit(3)", "half word prompt"),
    "catches nothing": (f"print(int({ASK}) // 2)", "half"),
    "catches everything": (HALF.replace("ValueError", "BaseException"), "half word prompt"),
}


def exercise(**cases):
    rows = "".join(f"{{ name = '{name}', {keys} }},\n" for name, keys in cases.items())
    return write("exercise", {"assignment.toml": f"file = 'answer.py'\ncase = [\n{rows}]"})


@pytest.mark.parametrize("name", PROGRAMS)
def test_verdicts(bench, name):
    source, passes = PROGRAMS[name]
    bench.using(exercise(**{name: keys for name, (keys, _check) in CHECKS.items()}))
    assert [case.name for case in bench.grade(source).cases if case.passed] == passes.split()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("check50"), reason="needs check50")
@pytest.mark.parametrize("name", PROGRAMS)
def test_check50_gives_the_same_verdicts(name):
    source, passes = PROGRAMS[name]
    checks = "import check50\nfrom pexpect import EOF\n"
    for case, (_keys, check) in CHECKS.items():
        checks += f"@check50.check()\ndef {case}():\n    '{case}'\n"
        checks += f"    check50.run('python3 answer.py').{check}\n"
    write("checks", {".cs50.yml": "check50: true", "__init__.py": checks})
    command = ["check50", "--dev", Path("checks").resolve(), "-o", "json", "--output-file", "out"]
    subprocess.run(command, cwd=write("work", {"answer.py": source}), timeout=60)
    found = json.loads(Path("work/out").read_text())["results"]
    assert [check["name"] for check in found if check["passed"]] == passes.split()


COKE = """\
due = 50
while due > 0:
    print("Due:", due)
    coin = int(input("Coin: "))
    due -= coin if coin in (5, 10, 25) else 0
"""


def test_a_dialogue_ties_each_pattern_to_one_reply(bench):
    bench.using(
        exercise(
            rejects="dialogue = [['30', 'Due: 50']], asks_again = true",
            greets="prints = ['Due: 50'], dialogue = [['5'], ['10', '35']], asks_again = true",
            late="dialogue = [['5', '35'], ['10']], asks_again = true",
        )
    )
    assert bench.verdicts(COKE) == {"rejects": "passed", "greets": "passed", "late": "wrong"}
    case = bench.case(COKE.replace("25)", "25, 30)"), "rejects")
    assert case.message.startswith("after input line 1 (30), nothing")


def test_verify_flags_patterns_that_are_found_before_any_input():
    keys = "asks_again = true, stdin = '5', prints = "
    folder = Path(exercise(early=keys + "['50']", later=keys + "['50', '45']"))
    config = "reference = 'coke.py'\n" + (folder / "assignment.toml").read_text()
    write(folder, {"assignment.toml": config, "coke.py": COKE})
    _status, said = grader_here(f"verify {folder}")
    assert "early: the reference matches" in said
    assert "later: the reference matches" not in said


def test_a_failure_shows_the_screen(any_bench):
    any_bench.using(exercise(only=r"""stdin = "ten\n8\n", prints = ['4', 'Bye']"""))
    case = any_bench.case(HALF.removesuffix("    break\n"))
    assert case.message.startswith("4 was found, but nothing after it matches this: Bye\n")
    assert case.output == "Number: ten\nNumber: 8\n4\nNumber: ^D\n"


def test_a_crash_or_a_busy_loop_is_no_pass(bench):
    limits = "limits = { seconds = 0.1 }"
    bench.using(exercise(a=f"prints = ['5'], {limits}", b=f"asks_again = true, {limits}"))
    assert bench.verdicts("print(5)\n1 / 0") == {"a": "crashed", "b": "crashed"}
    assert bench.case("for n in range(10**8): pass", "b").verdict == "timeout"


def test_prompts_and_case_are_options(bench):
    keys = "stdin = '8', prints = ['^number: 4$']"
    options = "compare = { prompts = true, ignore_case = true }"
    bench.using(exercise(plain=keys, lenient=f"{keys}, {options}"))
    assert bench.verdicts(HALF) == {"plain": "wrong", "lenient": "passed"}


def test_a_notebook_can_ask_again(bench):
    bench.using(exercise(a=CHECKS["word"][0], b=CHECKS["half"][0], c=CHECKS["prompt"][0]))
    cell = {"cell_type": "code", "source": HALF, "metadata": {}, "outputs": []}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    cases = bench.grade_files({"answer.ipynb": notebook}).cases
    assert [case.message for case in cases if not case.passed] == []


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [
        (["a", "b"], True),
        (["b", "a"], False),
        (["a", "a"], False),
        (["^b$", "^c$"], False),
        (["(?m)^b$", "(?m)^c$"], True),
        (["^b.c$"], True),
        (["a.*c"], True),
    ],
)
def test_patterns_are_found_in_order(wanted, is_found):
    assert (not patterns.find_missing(wanted, ["a\n", "", "b\nc\n"], False)) is is_found


def test_output_cannot_make_a_pattern_hang(monkeypatch):
    monkeypatch.setattr(patterns, "_TIMEOUT", 0.02)
    began = time.process_time()
    assert "too long" in patterns.find_missing(["^(a|aa)+$"], ["a" * 34 + "!"], False)
    assert time.process_time() - began < 1


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ("prints = ['(']", "not a regular expression"),
        ("prints = ['a|']", "even if nothing is printed"),
        (r'prints = ["\b5"]', "single quotes"),
        ("dialogue = [['1', '(']]", "not a regular expression"),
        ("dialogue = [[]]", "one line to type"),
        ("dialogue = [['1']], stdin = '1'", "remove `stdin`"),
        ("prints = []", "prints"),
        ("prints = ['a'], outputs = ['a.txt']", "a case of their own"),
        ("prints = ['a'], compare = { tolerance = 1 }", "tolerance has no effect"),
        ("asks_again = true, exits_with = 0", "remove `exits_with`"),
        ("prints = ['a'], code = 'f()'", "another kind of case"),
    ],
)
def test_a_case_that_cannot_work_is_refused(keys, error):
    with pytest.raises(AssignmentError, match=error):
        loading.load(exercise(only=keys))


def test_verify_refuses_cases_that_an_empty_program_passes():
    status, said = grader_here(f"verify {exercise(only='exits_with = 0')}")
    assert status == 1
    assert "does nothing passes only" in said


def test_the_docs_example_needs_no_reference_in_any_command():
    config = files_in_page("cases.md")["assignment.toml"]
    config = config.replace("\n]", "\n{ name = 'secret', prints = ['xyzzy'], hidden = true }]")
    source = HALF.replace("continue", "print('Not a number')\n        continue")
    write(".", {"half/assignment.toml": config, "class/made-up/half.py": source})
    assert "is sound" in grader("verify", "half")
    assert "needs no recording" in grader("record", "half")
    grader("grade", "half", "class", "--out", "out")
    assert results("out")["made-up"]["score"] == 3
    grader("gradescope", "half", "autograder.zip")
    assert not any("recording.json" in n for n in zipfile.ZipFile("autograder.zip").namelist())
    grader("handout", "half", "kit")
    assert "xyzzy" not in Path("kit/assignment/assignment.toml").read_text()
    grader("check", cwd="kit", status=1)
    grader("check", cwd=write("kit", {"half.py": source}))
