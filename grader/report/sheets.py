"""Keeps a student's text from running as a formula, in grades.csv and in the LMS exports."""

from grader.common import text


def inert(words: str) -> str:
    """One line of text that a spreadsheet won't run as a formula."""
    words = text.one_line(words)
    return f"'{words}" if words.lstrip().startswith(("=", "+", "-", "@")) else words
