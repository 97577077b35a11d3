"""GitHub Actions and Classroom 50."""

import json
import re
from pathlib import Path

from support import grader, make_assignment, numbered_cases, write

COMMANDS = "::warning::x\\n  ::add-mask::y\\r::stop-commands::z ##[error]w </pre> 100%"


def test_under_actions_only_the_grader_gives_commands(tmp_path):
    make_assignment("a", cases=numbered_cases(3, hidden={2}))
    source = f"def f(x):\n    print('{COMMANDS}')\n    if x: raise OSError('\\n{COMMANDS}')\n"
    source += "    return x"
    write(".", {"src/a,b.py": source})
    actions = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": "s.md",
        "GITHUB_WORKSPACE": str(tmp_path),
    }
    said = grader("check", "a", "src/a,b.py", status=1, **actions)
    (command,) = re.findall(r"(?m)^\s*::.*", said)
    assert command.startswith(
        "::error file=src/a%2Cb.py,line=3,title=case-1%3A crashed::OSError: %0A"
    )
    assert "100%25" in command
    assert "##[" not in said
    summary = Path("s.md").read_text()
    assert "1 of 2 public cases passed" in summary
    assert summary.count("</pre>") == 1
    assert Path("grader-report/feedback.html").is_file()


def test_classroom50_gets_integers_and_exit_0():
    make_assignment("a", cases=numbered_cases(2) + "points = 0.25")
    write(".", {"s.py": "def f(x):\n    return 1"})
    grader("check", "a", "s.py", "--classroom50", CLASSROOM="c", ASSIGNMENT="hw", COMMIT_URL="u")
    result = json.loads(Path("result.json").read_text())
    expected = {
        "schema": "classroom50/result/v1",
        "classroom": "c",
        "assignment": "hw",
        "review": "u",
    }
    assert expected.items() <= result.items()
    assert (result["score"], result["max-score"]) == (25, 125)
    assert [(t["passed"], t["score"]) for t in result["tests"]] == [(False, 0), (True, 25)]
    assert "there is no gone.py" in grader("check", "a", "gone.py", "--classroom50")
