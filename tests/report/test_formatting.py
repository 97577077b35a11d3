"""Marked differences, folded output and links in a message."""

import random

import pytest

from grader.model.assignment import Comparison
from grader.report import formatting


def marked(spans):
    return [span.text for span in spans if span.is_marked]


@pytest.mark.parametrize(
    ("expected", "got", "in_expected", "in_got"),
    [
        ("a 1\nb 2.50\nc 3\n", "a 1 \nb 2.5\nc 3", ["2.50"], ["2.5"]),
        ("a\nb\nc\n", "a\nc\n", ["b\n"], []),
        ("[1, 22, 3]", "[1, 23, 3]", ["22"], ["23"]),
        ("a\n", "a \n", [], [" "]),
        (f"1 {'ab ' * 700}"[:1997] + "...", f"22 {'ab ' * 700}"[:1997] + "...", ["1"], ["22"]),
    ],
    ids=["table", "missing line", "value", "trailing space", "cut short"],
)
def test_only_what_differs_is_marked(expected, got, in_expected, in_got):
    assert list(map(marked, formatting.differences(expected, got))) == [in_expected, in_got]


def test_what_the_assignment_allows_is_not_marked():
    options = Comparison(ignore_case=True, tolerance=0.01)
    sides = formatting.differences("Mean 2.50 of 3", "mean 2.501 of 4", options)
    assert list(map(marked, sides)) == [["3"], ["4"]]


def test_marking_changes_no_text():
    rng = random.Random(0)
    for length in [*range(60), 2000]:
        texts = ["".join(rng.choices("ab1. \n\r<", k=length)) for _ in range(2)]
        sides = formatting.differences(*texts)
        assert ["".join(span.text for span in side) for side in sides] == texts


def test_repeated_lines_and_blocks_are_folded():
    output = "a\na\n" + "left\nright\n" * 50 + "stuck\n" * 300 + "end\n"
    assert formatting.folded(output).split("\n") == [
        *("a", "a", "left", "right", "[the 2 lines above are repeated 49 more times]"),
        *("stuck", "[the line above is repeated 299 more times]", "end"),
    ]


def test_only_a_line_that_quotes_the_source_links_to_it():
    message = (
        "the output, line 2: expected '`a`'\nIt was printed by line 2:\n    print(x)\nUse `if`."
    )
    html, first = formatting.message(f"{message} <b>`<i>`", {2: "  print(x)"}, "L")
    assert first == 2
    assert html.split("\n") == [
        "the output, line 2: expected &#39;`a`&#39;",
        '<a href="#L2">It was printed by line 2:</a>',
        "    print(x)",
        "Use <code>if</code>. &lt;b&gt;<code>&lt;i&gt;</code>",
    ]
