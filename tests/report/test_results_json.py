"""results.json is read back as it was written, whichever version wrote it."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import ROOT

from grader.common.errors import UsageError
from grader.model.judgement import Cause, Crash, Verdict
from grader.model.results import Adjustment, CaseResult, ExerciseResult, Penalty, SubmissionResult
from grader.report import results_json

CASE = CaseResult(
    "one",
    Verdict.CRASHED,
    Decimal("0.1"),
    Decimal("0.3"),
    hidden=False,
    seconds=0.25,
    message="It crashed.",
    hint="Try again.",
    picture="p.png",
    parts={"value": False},
    crash=Crash("NameError", "name 'png' is not defined", missing="png"),
)
RESULT = SubmissionResult(
    "undecodable-\udcff",
    (CASE,),
    exercises=(ExerciseResult("first", "a.py", hint="Try again."),),
    adjustments=(Adjustment("Our fault.", Decimal("0.2")),),
    penalty=Penalty(Decimal("0.03"), "One day late."),
)


def save(entry, version=1):
    whole = {"format": version, "assignment": "a", "title": "A", "submissions": [entry]}
    Path("results.json").write_text(json.dumps(whole))


def test_a_result_comes_back_whole_and_its_scores_are_exact_numbers():
    written = results_json.entry(RESULT)
    assert '"score": 0.27, "max_score": 0.3' in written
    entry = json.loads(written)
    assert entry["cases"][0]["message"] == "It crashed.\nTry again."
    assert entry["cases"][0]["picture"] == "pictures/p.png"
    entry["unknown"] = entry["cases"][0]["unknown"] = 1
    save(entry)
    as_shown = replace(CASE, message="It crashed.\nTry again.", hint="")
    assert results_json.read(Path()).submissions == [replace(RESULT, cases=(as_shown,))]


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"cause": Cause.NO_VALUE, "other_causes": (Cause.NOT_PNG,)}, "no value and not a PNG"),
        ({"cause": Cause.WORLD, "detail": "hit a wall"}, "hit a wall"),
    ],
)
def test_a_cause_is_written_as_its_label(fields, label):
    entry = json.loads(results_json.entry(replace(RESULT, cases=(replace(CASE, **fields),))))
    assert entry["cases"][0]["cause"] == label
    save(entry)
    assert results_json.read(Path()).submissions[0].cases[0].cause_label == label


def test_the_first_releases_file_is_read_and_none_of_its_keys_is_lost():
    folder = ROOT / "tests/format1/results"
    old = json.loads((folder / "results.json").read_text())["submissions"][1]
    result = results_json.read(folder).submissions[1]
    assert (result.score, result.earned, result.mistake) == (Decimal("2.5"), 1, "keeps-capitals")
    new = json.loads(results_json.entry(result))
    for old_case, new_case in zip(old.pop("cases"), new["cases"], strict=True):
        assert old_case.items() <= new_case.items()
    assert old.items() <= new.items()


@pytest.mark.parametrize(("version", "complaint"), [(1, "is damaged"), (2, "newer version")])
def test_a_file_that_cannot_be_read_is_refused(version, complaint):
    save({"id": "no cases"}, version)
    with pytest.raises(UsageError, match=complaint):
        results_json.read(Path())
