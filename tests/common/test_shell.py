"""A quoted command reads back as the words that it was made from."""

import os
import shlex

import pytest

from grader.common import shell


@pytest.mark.skipif(os.name == "nt", reason="shlex reads POSIX's quoting")
@pytest.mark.parametrize("word", ["a/b.py", "", "my try", "it's", 'a"b', "$HOME", "a\\", "t[1-é]"])
def test_a_word_reads_back(word):
    assert shlex.split(shell.command("grader", word)) == ["grader", word]


def test_double_quotes_are_used_only_where_nothing_expands_in_them():
    assert shell.command("a", "b c", "$d", "`e`") == """a "b c" '$d' '`e`'"""
