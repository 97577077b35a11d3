"""Records the values in a failed assertion, as a `suites.records.Assertion`.

They are serialized at the moment of the failure, since a fixture's teardown may change them.
"""

import sys
import traceback
import unittest
from types import FrameType
from typing import Any, NamedTuple

from .. import plain

_MAX_PARTS = 50_000
_MAX_RECORDS = 20


class _Record(NamedTuple):
    frame: int  # the `id` of the frame that has the assertion
    line: int
    text: str | None  # the exception's text, where it is known in advance
    assertion: dict[str, object]


_records: list[_Record] = []


def install() -> None:
    """Wrap the method that unittest's assertions call when they fail."""
    format_message = unittest.TestCase._formatMessage

    def record_and_format(self: Any, msg: Any, standardMsg: str) -> str:
        text = format_message(self, msg, standardMsg)
        method, caller = None, sys._getframe(1)
        while caller.f_back and caller.f_globals is vars(unittest.case):
            method, caller = caller, caller.f_back
        if method:
            names = [name for name in method.f_code.co_varnames[1:3] if name != "msg"]
            if "second_seq" in method.f_locals:  # `assertCountEqual` has replaced its arguments.
                names = ["first_seq", "second_seq"]
            values = [method.f_locals.get(name) for name in names]
            _record(caller, method.f_code.co_name, values, text, msg)
        return text

    unittest.TestCase._formatMessage = record_and_format  # type: ignore[method-assign]


def start_test() -> None:
    _records.clear()


def record_comparison(operator: str, left: object, right: object) -> None:
    """Record a comparison that pytest is explaining. Call it from `pytest_assertrepr_compare`."""
    for frame, _line in traceback.walk_stack(sys._getframe()):
        if frame.f_code.co_name == "_call_reprcompare" and frame.f_back:
            _record(frame.f_back, operator, [_without_approx(left), _without_approx(right)])
            return


def of(error: BaseException) -> dict[str, object] | None:
    """The assertion that raised the error. None if records with different values fit."""
    places = {(id(frame), line) for frame, line in traceback.walk_tb(error.__traceback__)}
    fitting = [
        record.assertion
        for record in _records
        if (record.frame, record.line) in places
        and (record.text is None or error.args == (record.text,))
    ]
    is_certain = fitting and all(each["values"] == fitting[0]["values"] for each in fitting)
    return fitting[0] if is_certain else None


def _record(
    frame: FrameType, check: str, values: list[object], text: object = None, message: object = None
) -> None:
    if len(_records) >= _MAX_RECORDS or not isinstance(text, str | None):
        return
    try:
        encoded = [plain.encode(value, _MAX_PARTS) for value in values]
    except Exception:  # The tool's own message is shown instead.
        encoded = []
    own_message = message[:2000] if type(message) is str else ""
    assertion: dict[str, object] = {"check": check, "values": encoded, "message": own_message}
    _records.append(_Record(id(frame), frame.f_lineno, text, assertion))


def _without_approx(value: Any) -> object:
    """The number in `pytest.approx(number)`. In a list, only pytest knows which item is too far."""
    return value.expected if type(value).__name__ == "ApproxScalar" else value
