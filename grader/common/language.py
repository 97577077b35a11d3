"""The language of what students read.

Wrap each such message in `_`, and fill it in afterwards: `_("line {line}").format(line=3)`.
What only a teacher or a TA reads stays in English, and is not wrapped.
"""

import gettext
from pathlib import Path

LANGUAGES = "en", "it", "nb"
_CATALOGUES = Path(__file__).with_name("locale")

_current: gettext.NullTranslations = gettext.NullTranslations()


def use(language: str) -> None:
    """Give all later messages of this process in `language`."""
    global _current
    _current = gettext.translation("grader", _CATALOGUES, [language], fallback=True)


def _(message: str) -> str:
    """The message in the current language."""
    return _current.gettext(message)


def ngettext(singular: str, plural: str, number: int) -> str:
    """The form of the message that goes with `number`, in the current language."""
    return _current.ngettext(singular, plural, number)
