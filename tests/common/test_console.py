"""Redirected output on Windows. `.ci/wine` checks the same with the real Python for Windows."""

import io
import sys

import pytest

from grader.common import console


@pytest.mark.parametrize(
    ("platform", "chosen", "written"),
    [
        ("win32", "", "è✓".encode()),
        ("win32", "cp1252", b"\xe8\\u2713"),
        ("linux", "", b"\xe8\\u2713"),
    ],
)
def test_redirected_output_loses_no_character(monkeypatch, platform, chosen, written):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "stderr", stream)
        console.accept_any_text()
    print("è✓", end="", file=stream, flush=True)
    assert stream.buffer.getvalue() == written
