"""Detects a script that repeats the same calls to a world, and gets the same answers each time.

Such a script is usually in an endless loop, and a round trip for each of its calls would take
seconds. So the guest is sent the cycle, and answers from it for a while. The world plays those
calls afterwards. If one of its answers differs, the run is void, and the case runs again without
this shortcut. The guest learns nothing from a cycle, which holds only answers that it has had.
"""

from collections import deque

# A call and its answer, both in the format of `marshal`.
Exchange = tuple[bytes, bytes]

_CHECK_INTERVAL = 1000  # calls
_MIN_REPEATED = 500  # calls. A cycle must also have come round three times.
_MAX_PERIOD = 2000
_MAX_EXCHANGE_BYTES = 1000


class CycleFinder:
    """Remembers the latest exchanges of one game."""

    def __init__(self) -> None:
        self._history: deque[Exchange] = deque(maxlen=3 * _MAX_PERIOD)
        self._unchecked = 0

    def add(self, exchange: Exchange) -> None:
        self._unchecked += 1
        self._history.append(exchange)
        if len(exchange[0]) + len(exchange[1]) > _MAX_EXCHANGE_BYTES:  # It would fill the memory.
            self._history.clear()

    def find(self) -> list[Exchange]:
        """The exchanges that come next if the script is in a cycle. It looks only now and then."""
        if self._unchecked < _CHECK_INTERVAL:
            return []
        self._unchecked = 0
        # With a character for each distinct exchange, a string search finds the period.
        symbols = {each: chr(number) for number, each in enumerate(dict.fromkeys(self._history))}
        text = "".join(map(symbols.__getitem__, self._history))
        earlier = text.rfind(text[-_MIN_REPEATED:], 0, len(text) - 1)
        period = len(text) - _MIN_REPEATED - earlier
        if earlier < 0 or not text.endswith(3 * text[-period:]):
            return []
        return list(self._history)[-period:]
