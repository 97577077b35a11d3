"""What a teacher's hooks, checkers and worlds may import. See docs/feedback.md."""

from grader.common import language

__all__ = ["translated"]


def translated(english: str, **translations: str) -> str:
    """A sentence for the student, in the assignment's `language`, or else in English.

    For example: `translated("row {row}", it="riga {row}", nb="rad {row}").format(row=3)`.
    """
    return translations.get(language.current(), english)
