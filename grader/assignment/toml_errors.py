"""Names the cause of a TOML syntax error, if it is a common typo."""

import re
import sys
import tomllib

from grader.common import text

_END = sys.maxsize
_POSITION = re.compile(r"at line (\d+), column (\d+)")
# Each typo's pattern, its correction, and the advice. In the advice, {found} is the first match.
_TYPOS = (
    (r"[“”„«»]", '"', 'a curly quote, {found}. Type a straight one, ", in its place'),
    (r"[‘’‚]", "'", "a curly quote, {found}. Type a straight one, ', in its place"),  # noqa: RUF001
    (
        r"[\u00a0\u2000-\u200d\u202f\u2060\u3000\ufeff]",
        " ",
        "a no-break space or another invisible character (U+{code:04X}). Type an ordinary space",
    ),
    (r"[\u2010-\u2015\u2212]", "-", "a long dash, {found}. Type a hyphen, -, in its place"),
    (r"(?<![\d:+-])\d\d:\d\d(?![\d:])", r"\g<0>:00", "a time with no seconds. Write {found}:00"),
    (r"\\", "/", "a backslash in double quotes. Write / in a path, or use 'single quotes'"),
)


def explain(document: str, error: tomllib.TOMLDecodeError) -> str:
    """A typo is the cause if the parser gets further once it is corrected."""
    lines = document.split("\n")
    stopped = _position(error)
    for number, line in enumerate(lines, 1):
        if stopped[0] not in (number, _END):  # An unclosed quote is noticed only at the end.
            continue
        for pattern, correction, advice in _TYPOS:
            found = re.search(pattern, line)
            if not found:
                continue
            corrected = [*lines[: number - 1], re.sub(pattern, correction, line), *lines[number:]]
            reached = _parsed_up_to("\n".join(corrected))
            if reached[0] == number:  # The correction may have made the line longer.
                reached = number, reached[1] - (len(corrected[number - 1]) - len(line))
            if reached != stopped and reached > min(stopped, (number, _END)):
                cause = advice.format(found=found[0], code=ord(found[0][0]))
                return f"line {number} has {cause}:\n  {text.shorten(line.strip(), 100)}"
    return str(error)


def _parsed_up_to(document: str) -> tuple[int, int]:
    """How far the parser gets, as a line and a column."""
    try:
        tomllib.loads(document)
    except tomllib.TOMLDecodeError as error:
        return _position(error)
    return _END, _END


def _position(error: tomllib.TOMLDecodeError) -> tuple[int, int]:
    found = _POSITION.search(str(error))
    return (int(found[1]), int(found[2])) if found else (_END, 0)
