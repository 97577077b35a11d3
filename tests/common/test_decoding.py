"""Bytes become text, however an editor saved them."""

import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common import text

SHORT = ["è", "café", "x = 'è'\n", "# perché\n", "blåbær", "€5", "“hi”", "Niccolò,Müller\n"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"]
)
def test_short_files_are_read_as_they_were_saved(encoding):
    for words in SHORT:
        line = f"s = {words}\n"
        assert text.decode(line.encode(encoding)) == line


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_valid_utf8_is_never_misread(words):
    assert text.decode(words.encode()) == words


@given(st.binary(max_size=30))
def test_any_bytes_give_some_text(data):
    assert "\r" not in text.decode(data)


def test_a_stale_mark_and_a_coding_line_do_not_mislead():
    assert text.decode(codecs.BOM_UTF8 + "è\r\n".encode("cp1252")) == "è\n"
    assert text.decode("# coding: utf-8\n€".encode("cp1252")) == "# coding: utf-8\n€"
    assert text.decode(b"\x81\xe8") == "\x81è"
