"""The hashes that a recording keeps, to notice when it has gone stale.

Teachers commit recordings, so these hashes may never change: tests/format1 pins them. They are
made of what TOML can hold and nothing else, so that no change to a record of ours can move them.
"""

from collections.abc import Mapping, Sequence

from grader.common import text

_SPELLED_BY_PYTHON = str, bytes, int, float, type(None)


def of(*parts: object) -> str:
    """A hash of strings, numbers and bytes, and of lists, tuples and dicts of them."""
    _check_plain(parts)
    return text.digest(*parts)


def of_case(
    function: str | None,
    provides: Mapping[str, str | None],
    scripts: Mapping[str, str],
    given: object,
    outputs: Sequence[str],
    inputs: Mapping[str, bytes],
) -> str:
    """A hash of all that decides what the reference gives on one case."""
    context = of(function, sorted(provides.items()), sorted(scripts.items()))
    contents = map(_without_line_ends, inputs.values())
    return of(context, given, list(outputs), list(inputs), *contents)


def _without_line_ends(content: bytes) -> bytes:
    """Git and editors change a text file's line ends, which must not make a recording stale."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def _check_plain(part: object) -> None:
    if type(part) is dict:
        part = list(part.items())
    if type(part) is list or type(part) is tuple:
        for item in part:
            _check_plain(item)
    elif not isinstance(part, _SPELLED_BY_PYTHON):
        raise TypeError(f"a recording's hash can't rest on a {type(part).__name__}")
