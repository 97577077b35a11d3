"""Translates student-facing messages (gettext localization).

Wrap each such message in `_`, and fill it in afterwards: `_("line {line}").format(line=3)`.
What only a teacher or a TA reads stays in English, and is not wrapped.
"""

import gettext
from collections.abc import Sequence
from pathlib import Path

LANGUAGES = "en", "it", "nb"
_CATALOGUES = Path(__file__).with_name("locale")

_language = "en"
_current: gettext.NullTranslations = gettext.NullTranslations()


def use(language: str) -> None:
    """Give all later messages of this process in `language`."""
    global _current, _language
    _language = language
    _current = gettext.translation("grader", _CATALOGUES, [language], fallback=True)


def _(message: str) -> str:
    """The message in the current language."""
    return _current.gettext(message)


def ngettext(singular: str, plural: str, number: int) -> str:
    """The form of the message that goes with `number`, in the current language."""
    return _current.ngettext(singular, plural, number)


def current() -> str:
    """The code of the current language, such as "it"."""
    return _language


def listed(items: Sequence[object], most: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 5 more", in the current language."""
    words = [str(item) for item in items[:most]]
    more = len(items) - most
    if more > 0:
        message = ngettext("{items} and {count} more", "{items} and {count} more", more)
        return message.format(items=", ".join(words), count=more)
    if len(words) < 2:
        return "".join(words)
    return _("{items} and {last}").format(items=", ".join(words[:-1]), last=words[-1])
