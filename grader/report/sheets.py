"""Keeps a student's text from running as a formula, in grades.csv and in the LMS exports."""

from grader.common import text


def escape_formula(words: str) -> str:
    """One line of text that a spreadsheet won't run as a formula."""
    words = text.one_line(words)
    if words.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{words}"
    return words
