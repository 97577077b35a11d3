"""A TOML error names its cause, and `libraries` takes only requirements."""

import pytest
from support import write

from grader.assignment import schema
from grader.common.errors import AssignmentError


def error_for(line, after="z = 1\n"):
    with pytest.raises(AssignmentError) as raised:
        schema.read_toml(write(".", {"a.toml": f'a = "“fine”"\n{line}\n{after}'}) / "a.toml")
    return str(raised.value)


@pytest.mark.parametrize("after", ["", "z = 1\n", "z = “also wrong”\n"])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("b = “x”", "curly quote"),
        ('b = "x”', "curly quote"),
        ("b = 'x\u2019", "curly quote"),
        ("b =\u00a01", "U+00A0"),
        ('b =\u00a0"“x”"', "U+00A0"),
        ("b = \u22121", "long dash"),
        ("b = 2026-03-06 23:59", "23:59:00"),
        ("b = 2026-03-06T23:59+01:00", "23:59:00"),
        ('b = "data\\words.txt"', "backslash"),
    ],
)
def test_the_cause_is_named(line, words, after):
    said = error_for(line, after)
    assert "line 2 has" in said
    assert words in said


@pytest.mark.parametrize("line", ['b = "“x” at 10:30" c', "b = yes # \u00a0“at 10:30”"])
def test_a_harmless_character_is_not_blamed(line):
    assert "line 2 has" not in error_for(line)


@pytest.mark.parametrize("written", ["-r other.txt", "numpy\nscipy", "numpy 2", ""])
def test_a_library_must_be_a_requirement(written):
    with pytest.raises(AssignmentError, match="libraries #2: write a library as pip takes it"):
        schema.validate(schema.AssignmentFile, {"libraries": ["numpy<2", written]})
