"""Bytes become text, however an editor saved them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common import text

SHORT = ["è", "café", "x = 'è'\n", "# perché\n", "blåbær", "€5", "“hi”", "Niccolò,Müller\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_short_files_are_read_as_they_were_saved(encoding):
    for words in SHORT:
        line = f"s = {words}\n"
        assert text.decode_with_encoding(line.encode(encoding)) == (line, encoding)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\ufeff")))
def test_valid_utf8_is_never_misread(words):
    assert text.decode(words.encode()) == words


@given(st.binary(max_size=30))
def test_any_bytes_give_some_text(data):
    assert "\r" not in text.decode(data)


def test_big_endian_text_a_wrong_coding_line_and_stray_bytes():
    assert text.decode("\ufeffè\r\n".encode("utf-16-be")) == "è\n"
    assert text.decode("# coding: utf-8\n€".encode("cp1252")) == "# coding: utf-8\n€"
    assert text.decode(b"\x81\xe8") == "\x81è"
