"""The functions that a script calls in a world. Each asks the grader for its result.

The grader may also send a cycle of calls and answers. `kinds/cycles.py` explains that.
"""

from __future__ import annotations

import marshal
from _thread import RLock

from .plain import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .runner import Guest

_MAX_ARGUMENT_PARTS = 100_000


def serialize(question: Any) -> bytes:
    """In this version of the format, equal calls have equal bytes, and 1 is not True."""
    return marshal.dumps(question, 2)


class Stubs:
    """The stubs of one game."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest
        self._lock = RLock()
        self._cycle: list[tuple[bytes, bytes]] = []
        self._allowed = self._answered = 0  # numbers of calls to answer from the cycle

    def function(self, name: str) -> Callable[..., object]:
        guest = self._guest

        def stub(*args: object, **kwargs: object) -> object:
            question: list[object] = [name]
            if args or kwargs:
                question.append(encode(list(args), _MAX_ARGUMENT_PARTS))
                question.append(encode(kwargs, _MAX_ARGUMENT_PARTS) if kwargs else None)
            effect = {}
            if guest.tracer:  # The call that ends a game gets no answer, so it is noted first.
                show = guest.tracer.values.format
                given = [*map(show, args), *(f"{key}={show(each)}" for key, each in kwargs.items())]
                effect = guest.tracer.note("world", f"{name}({', '.join(given)})")
            with self._lock:
                answer = self._from_cycle(question) if self._cycle else None
                if answer is None:
                    answer, self._cycle, self._allowed = guest.ask(question)
            value, printed, refusal = marshal.loads(answer)
            if effect:
                effect["target"] = show(value)
            if printed:
                print(printed, end="")
            if refusal:
                raise TypeError(refusal)
            return value

        stub.__name__ = stub.__qualname__ = name
        return stub

    def _from_cycle(self, question: object) -> bytes | None:
        """The answer, if the cycle goes on. Otherwise the grader is told how far it went."""
        expected, answer = self._cycle[self._answered % len(self._cycle)]
        if self._answered < self._allowed and serialize(question) == expected:
            self._answered += 1
            return answer
        answered, self._answered = self._answered, 0
        self._guest.ask(answered)
        return None
