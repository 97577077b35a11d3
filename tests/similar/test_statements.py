"""Source text into statements and functions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.similar.functions import mark_uncalled, read_functions
from grader.similar.statements import read_statements


def shapes(source):
    return [statement.shape for statement in read_statements(source)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("total = total + row[i]", "s+=r[ k ]  # add"),
        ("list = sorted(count)", "a = sorted(b)"),
        ("if a:\n    b = 1\n    c(b)", "if (a): b = 1; c(b)"),
        ("x = [1, 2]", "x: list[int] = [\n    1,  # one\n    2,\n]"),
        ("x = a + b", "x = a \\\n + b"),
        ("def f(a, b):\n    '''Doc.'''\n    pass", "async def g(c: dict[str, int], d=(1, e)):"),
        ("print('a # b')", 'import os\nprint "c"'),
        ("self.size = size", "me.n = k"),
    ],
)
def test_names_comments_and_layout_leave_the_shapes_alone(one, other):
    assert shapes(one) == shapes(other) != []


@pytest.mark.parametrize(
    ("one", "other"),
    [("a = b + b", "a = b + c"), ("a = min(b)", "a = max(b)"), ("a.pop()", "a.sort()")],
)
def test_other_code_has_another_shape(one, other):
    assert shapes(one) != shapes(other)


@pytest.mark.parametrize("broken", ["x = f(1, [2", "x = 'open", "x = 1))", "  \t else if ?\0"])
def test_a_broken_line_spoils_no_other(broken):
    assert shapes(f"a = len(b)\n{broken}\nreturn a[0]")[::2] == shapes("a = len(b)\nreturn a[0]")


PIECES = [*"()[]{}'\":;,=\\#\n\t x1.", "'''", "def ", "if ", "return ", "async ", "\n    "]


@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join)))
def test_any_text_gives_statements_on_lines_that_it_has(source):
    statements = list(read_statements(source))
    functions = read_functions("", statements)
    mark_uncalled(functions, {"x"})
    assert sum(len(function.statements) for function in functions) == len(statements)
    for statement in statements:
        assert 1 <= statement.first_line <= statement.last_line <= source.count("\n") + 1


PADDED = """\
LIMIT = 3
SPARE = 4  # unused
def f(rows):
    a = 1  # unused
    b = a + 1  # unused
    kept = []
    if 1 > 2:  # unused
        print(rows)  # unused
    while True:
        kept.append(helper(rows))
        break
        print(kept)  # unused
    return kept
def helper(rows):
    return rows[:LIMIT]
def padding(rows):  # unused
    return padding(rows)  # unused
"""


def test_code_with_no_effect_is_marked():
    functions = read_functions("", read_statements(PADDED))
    mark_uncalled(functions, {"f"})
    marked = {
        statement.first_line
        for function in functions
        for statement in function.statements
        if function.unused or statement.unused
    }
    assert marked == {n for n, line in enumerate(PADDED.split("\n"), 1) if "# unused" in line}


def test_no_function_is_unused_when_the_start_is_unknown():
    functions = read_functions("", read_statements(PADDED))
    mark_uncalled(functions, set())
    assert [function.unused for function in functions] == [False] * 4
