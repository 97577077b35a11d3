"""Hashes a failed case's outputs, so that the report can group identical wrong answers.

Two answers that differ only in what the comparison ignores should have one hash: the order of a
set or a dict, a float's last digits, trailing spaces, and the way in which a PNG was compressed.
Symptom ids are made from these hashes, so a change here drops a TA's comments.
"""

from msgspec import Struct
from msgspec.structs import astuple

from grader.common import pixels, text
from grader.model import values
from grader.model.observed import Observed, Output

_FLOAT_DIGITS = 9


def digest(observed: Observed) -> str:
    return text.digest(*(_normalize(output) for output in observed.outputs.values()))[:16]


def _normalize(output: Output) -> object:
    if output.form == "value":
        try:
            return _canonical_text(values.decode(output.content))
        except (ValueError, RecursionError):
            return output.content
    if output.form == "printed":
        return [line.rstrip() for line in output.content.rstrip().split("\n")]
    if output.form == "file" and output.content.startswith(pixels.SIGNATURE):
        return _picture(output.content)
    if output.form == "absent":
        return str(output.remark)  # Its content is a sentence in the student's language.
    return output.content


def _canonical_text(value: object) -> str:
    """A value as text that is the same however it was built."""
    if isinstance(value, float):
        return f"float {value + 0.0:.{_FLOAT_DIGITS}g}"  # Adding zero turns -0.0 into 0.0.
    if isinstance(value, int) and not isinstance(value, bool):
        return hex(value)  # Python refuses to write a very long integer in decimal.
    if isinstance(value, list | tuple):
        items = [_canonical_text(item) for item in value]
    elif isinstance(value, set | frozenset):
        items = sorted(_canonical_text(item) for item in value)
    elif isinstance(value, dict):
        items = sorted(
            f"{_canonical_text(key)}: {_canonical_text(item)}" for key, item in value.items()
        )
    elif isinstance(value, values.LibraryValue):
        items = [value.type_name, _canonical_text(value.content)]
    elif isinstance(value, Struct) and not isinstance(value, values.Opaque):  # a table or a figure
        items = [_canonical_text(field) for field in astuple(value)]
    else:
        return ascii(value)
    return f"{type(value).__name__}({', '.join(items)})"


def _picture(content: bytes) -> object:
    try:
        width, height = pixels.size(content)
        # A larger picture is hashed without being decoded.
        return pixels.digest(content) if width * height <= pixels.MAX_HASHED_AT_ONCE else content
    except pixels.NotPngError:
        return content
