"""otter's `points_possible` and `score_threshold`, which change a notebook's total."""

import json
from decimal import Decimal

import pytest
from notebook_courses import code, notebook
from support import write

from grader import api
from grader.report import results_json


@pytest.mark.parametrize(
    ("settings", "score", "maximum"),
    [
        ({"points_possible": 10}, "5", 10),
        ({"score_threshold": 0.51}, "0", 6),
        ({"score_threshold": 0.5, "points_possible": 10}, "10", 10),
    ],
)
def test_the_total_of_a_notebook_that_passes_half(tmp_path, settings, score, maximum):
    files = {
        "assignment.toml": 'file = "hw.ipynb"\ntests = ["tests"]\n',
        "otter_config.json": json.dumps(settings),
    }
    for number in range(6):
        case = {"code": f">>> x{number}\n{number}", "hidden": number == 5}
        test = {"name": f"q{number}", "suites": [{"cases": [case]}]}
        files[f"tests/q{number}.py"] = f"OK_FORMAT = True\ntest = {test!r}\n"
    write(tmp_path / "course", files)
    write(tmp_path, {"hw.ipynb": notebook(code("x0, x1, x2 = 0, 1, 2"))})
    result = api.check(tmp_path / "course", tmp_path / "hw.ipynb", hidden=True).result
    assert (result.score, result.max_score) == (Decimal(score), maximum)
    stored = results_json.entry(result)
    header = {"format": 1, "assignment": "", "title": "", "submissions": [json.loads(stored)]}
    write(tmp_path, {results_json.FILE: json.dumps(header)})
    assert results_json.read(tmp_path).submissions[0].score == result.score
    public = api.check(tmp_path / "course", tmp_path / "hw.ipynb").result
    assert 0 < public.score < public.max_score  # The threshold needs the hidden tests.
