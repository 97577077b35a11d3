"""The hashes that a recording stores, to detect when it is stale.

Teachers commit recordings, so these hashes may never change: tests/format1 pins them. They are
made of what TOML can hold and nothing else, so that no change to a record class can change them.
"""

from collections.abc import Mapping, Sequence

from grader.common import text

_STABLE_TYPES = str, bytes, int, float, type(None)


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
    """A hash of everything that decides the reference's result on one case."""
    context = of(function, sorted(provides.items()), sorted(scripts.items()))
    contents = map(_normalize_newlines, inputs.values())
    return of(context, given, list(outputs), list(inputs), *contents)


def _normalize_newlines(content: bytes) -> bytes:
    """Git and editors change a text file's line ends, which must not make a recording stale."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def _check_plain(part: object) -> None:
    if type(part) is dict:
        part = list(part.items())
    if type(part) is list or type(part) is tuple:
        for item in part:
            _check_plain(item)
    elif not isinstance(part, _STABLE_TYPES):
        raise TypeError(f"a recording's hash can't rest on a {type(part).__name__}")
