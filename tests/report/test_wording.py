"""Everything that a student reads in a report goes through the catalogue of their language."""

import json
import re
from gettext import NullTranslations
from pathlib import Path

import pytest
from made_up import case, student, wrong

from grader.common import language
from grader.model.judgement import Verdict
from grader.report import actions, gradescope, moodle_feedback, overview, wording

RESULT = student("s", case("1"), wrong("2", about="A tie.", input="f(2)"))


class Brackets(NullTranslations):
    def gettext(self, message):
        return f"«{message}»"

    def ngettext(self, singular, plural, number):
        return f"«{super().ngettext(singular, plural, number)}»"


@pytest.fixture(autouse=True)
def bracketed(monkeypatch):
    monkeypatch.setattr(language, "_current", Brackets())


def test_every_verdict_has_a_name_and_a_count():
    assert [wording.verdict_name(each) for each in Verdict] == [f"«{each}»" for each in Verdict]
    tally = wording.tally(case(verdict=each) for each in Verdict)
    assert len(set(re.findall("«1 .*?»", tally))) == len(Verdict)


def test_moodles_comment_is_translated_and_the_tas_tally_is_not():
    assert moodle_feedback.comment(RESULT) == "«Public cases: «1 passed», «1 wrong».»"
    assert overview.tally(RESULT) == "1 passed, 1 wrong"


def test_gradescope_names_the_verdict_and_what_was_run():
    test = json.loads(gradescope.render(RESULT, "full", {}.get))["tests"][1]
    assert test["output"] == "<pre>«wrong»\nA tie.\nf(2)\nexpected 1, got 7</pre>"
    assert test["status"] == "failed"


def test_actions_names_the_verdict_and_what_was_run():
    assert "title=2%3A «wrong»::" in actions.annotations(RESULT, Path("answer.py"))[0]
    assert "«wrong»</summary><pre>A tie.&#10;f(2)&#10;" in actions.summary(RESULT)
    assert "This is not a zero.»" in actions.summary(student("s", case(verdict=Verdict.ERROR)))
