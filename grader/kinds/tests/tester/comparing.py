"""Keeps comparisons with a student's objects honest.

An object that claims to equal everything passes most tests under plain pytest. Here, an object is
compared with plain data on the test's side, so it is never told what is expected.
"""

import linecache
import operator
import re
from itertools import islice
from types import FrameType
from typing import Any

from grader.kinds.tests.tester.callers import calling_frame, module_of
from grader.sandbox.guest.objects import mirrors
from grader.sandbox.guest.objects.peer import Peer

# The modules whose subtractions measure how close a result is to the expected one.
_MEASURING_MODULES = ("unittest.", "_pytest.", "numpy.testing")
_MEASURING_CALL = re.compile(rb"\b(abs|fabs|round)\(\s*\(?$")
_MAX_SUSPECTS = 20


class Comparer:
    """Decides, for one test, which operators on a proxy are the student's to answer."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._suspects: dict[tuple[type, str], object] = {}
        self.trusted: set[str] = set()  # such as "Clock.__eq__": the verdict rests on its word
        self.bypassed: set[str] = set()  # the same, for methods that were not asked

    def operate(self, proxy: object, name: str, other: object) -> object:
        """Apply an operator with two sides. `other` may hold what the test expects."""
        base = mirrors.first_base(type(proxy), mirrors.PLAIN_BASES)
        if not mirrors.is_proxy(other):
            if name in mirrors.COMPARISONS or _measures_closeness(name):
                return self._operate_here(proxy, base, name, other)
            if name == "__contains__" and base and hasattr(base, name):
                return self._operate_here(proxy, base, name, other)
        if name in mirrors.COMPARISONS or name == "__contains__":
            self.trusted.add(f"{type(proxy).__name__}.{name}")
        if name in ("__eq__", "__ne__", "__contains__") and len(self._suspects) < _MAX_SUSPECTS:
            # Many an honest __ne__ says False of another class, so only __eq__ is put to the test.
            self._suspects.setdefault((type(proxy), name.replace("__ne__", "__eq__")), proxy)
        return self._peer.request("operate", proxy, name, (other,))

    def find_liar(self) -> str | None:
        """A method that was believed, and that says yes to anything.

        Ask only when the test is over, so that the questions can't disturb it.
        """
        for (cls, name), proxy in list(self._suspects.items()):
            if all(self._agrees_with(proxy, name, object()) for _ in range(3)):
                return f"{cls.__name__}.{name}"
        return None

    def _agrees_with(self, proxy: object, name: str, stranger: object) -> bool:
        try:
            answer = self._peer.request("operate", proxy, name, (stranger,))
            return answer is not NotImplemented and bool(answer)
        except BaseException:  # Many an honest __eq__ expects its own class, and raises.
            return False

    def _operate_here(self, proxy: object, base: type | None, name: str, other: object) -> object:
        if base:
            return getattr(base, name, lambda *_: NotImplemented)(proxy, other)
        plain: Any = self._peer.request("plain", proxy)
        if plain is NotImplemented or mirrors.is_proxy(plain):
            if type(other).__module__ == "builtins" and other is not None:
                self.bypassed.add(f"{type(proxy).__name__}.{name}")
            return NotImplemented
        if name == "__rsub__":
            return other - plain
        return getattr(operator, name)(plain, other)


def _measures_closeness(name: str) -> bool:
    """Whether this is the subtraction in `abs(got - expected)`, or in `assertAlmostEqual`."""
    if name not in ("__sub__", "__rsub__"):
        return False
    frame = calling_frame()
    if module_of(frame).startswith(_MEASURING_MODULES):
        return True
    return _MEASURING_CALL.search(_text_before_operation(frame)) is not None


def _text_before_operation(frame: FrameType) -> bytes:
    """The source, on its line, that comes before the expression which the frame is evaluating."""
    positions = islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    line, _, column, _ = next(positions)
    return linecache.getline(frame.f_code.co_filename, line or 0).encode()[: column or 0]
