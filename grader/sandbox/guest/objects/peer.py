"""One end of the conversation between a test and a student's code.

The two ends take turns. A message asks for an action, or gives an action's result, or the
exception that it raised. While one end waits for a result, the other may ask for actions too.
"""

from __future__ import annotations

import sys
from _thread import RLock, get_ident
from json import JSONDecoder, JSONEncoder

from . import mirrors
from .codec import Decoder, Encoder, Tables
from .values import GarbledError, TooLargeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

MAX_MESSAGE = 32 << 20
MAX_NESTING = 300  # of calls from one side to the other and back
_SPARE_FRAMES = 500  # so that no RecursionError strikes in the middle of a message

_to_json = JSONEncoder(separators=(",", ":"), check_circular=False).encode
_from_json = JSONDecoder().decode
_get_recursion_limit, _set_recursion_limit = sys.getrecursionlimit, sys.setrecursionlimit


class Peer:
    """What both ends do alike. Each end is a subclass, which decides what it allows."""

    def __init__(self, first_number: int) -> None:
        self.tables = Tables(first_number)
        self._turn = RLock()
        self._busy_thread: int | None = None
        self._nesting = 0

    def request(self, action: str, *args: object) -> Any:
        """Have the other end carry out an action. Returns its result, or raises its exception."""
        if self.is_busy():
            raise RuntimeError("an object can't be used while it is being sent")
        with self._turn:
            if self._nesting >= MAX_NESTING:
                raise RecursionError("maximum recursion depth exceeded")
            self._nesting += 1
            try:
                kind, body = self.exchange("do", (action, *args))
                while kind == "do":
                    kind, body = self.exchange(*self.serve(body))
            finally:
                self._nesting -= 1
        if kind == "raised":
            self.about_to_raise(*body)
            raise body[0]
        return body[0]

    def serve(self, body: list[Any]) -> tuple[str, tuple[object, ...]]:
        """Carry out the other end's action, and return the message that answers it."""
        try:
            return "result", (self.perform(*body),)
        except BaseException as error:
            return "raised", (error, self.origin_of(error))

    def exchange(self, kind: str, body: tuple[object, ...]) -> tuple[str, list[Any]]:
        """Send a message, and return the next one."""
        limit = _get_recursion_limit()
        _set_recursion_limit(limit + _SPARE_FRAMES)
        try:
            with self._turn:
                return self.decode(self.transmit(self.encode(kind, body)))
        except (GarbledError, TooLargeError) as error:
            self.give_up(error)
        finally:
            _set_recursion_limit(limit)

    def encode(self, kind: str, body: tuple[object, ...]) -> str:
        news = tuple(self.gather_news(kind, body))
        self._busy_thread = get_ident()
        try:
            encoder = Encoder(self)
            head = encoder.items([news, *body], 0)
            contents = encoder.contents()
            del encoder
            text = _to_json([kind, head, contents, self.tables.containers.forget_unused()])
        finally:
            self._busy_thread = None
        if len(text) > MAX_MESSAGE:
            raise TooLargeError("a value is far too large")
        return text

    def decode(self, text: str) -> tuple[str, list[Any]]:
        """Raises GarbledError or TooLargeError, and nothing else, whatever the text is."""
        if len(text) > MAX_MESSAGE:
            raise TooLargeError("a value is far too large")
        self._busy_thread = get_ident()
        try:
            kind, head, contents, forgotten = _from_json(text)
            decoder = Decoder(self)
            news, *body = decoder.items(head, 0)
            decoder.contents(contents)
            for number in forgotten:
                self.tables.containers.forget(number)
            _check_shape(kind, body)
            for item in news:
                self.hear_news(*item)
        except (GarbledError, TooLargeError):
            raise
        except Exception as error:
            raise GarbledError(type(error).__name__) from None
        finally:
            self._busy_thread = None
        self.after_message()
        return kind, body

    def is_busy(self) -> bool:
        """Whether this thread is in the middle of a message, and so can't send another."""
        return self._busy_thread == get_ident()

    def get_attribute(self, proxy: object, name: str) -> object:
        if self.is_busy():
            raise AttributeError(name)
        if name == "__signature__":
            return _signature(self.request("signature", proxy))
        return self.request("get", proxy, name)

    def operate(self, proxy: object, operator: str, args: tuple[object, ...]) -> object:
        """Apply an operator, such as "__add__", to the object behind a proxy."""
        if operator in ("__hash__", "__eq__"):
            base = mirrors.first_base(type(proxy), mirrors.IMMUTABLE_BASES)
            if base and (operator == "__hash__" or self.is_busy()):
                return getattr(base, operator)(proxy, *args)
        if self.is_busy() and operator == "__eq__":
            return proxy is args[0]  # They are keys of one container, and so they differ.
        if self.is_busy() and operator == "__hash__":
            return self.tables.hashes[id(proxy)]
        result = self.request("operate", proxy, operator, args)
        if operator == "__hash__" and type(result) is int:
            self.tables.hashes[id(proxy)] = result
        return result

    # What each end has to decide.

    def transmit(self, text: str) -> str:
        """Deliver a message, and wait for the other end's next one."""
        raise NotImplementedError

    def perform(self, action: str, *args: Any) -> object:
        raise NotImplementedError

    def name_for(self, value: Any) -> str | None:
        """The name under which the other end has its own copy of a class or function, if any."""
        raise NotImplementedError

    def find_named(self, name: str) -> object:
        raise NotImplementedError

    def refuse(self, what: str) -> NoReturn:
        """Code on this side did something that can't work across the processes."""
        raise NotImplementedError

    def give_up(self, error: Exception) -> NoReturn:
        """A message could not be sent or understood, so the conversation can't go on."""
        raise NotImplementedError

    # What each end may add.

    def gather_news(self, kind: str, body: tuple[object, ...]) -> list[tuple[object, ...]]:
        """What has changed around the code since the last message, such as printed text."""
        return []

    def hear_news(self, topic: str, *details: Any) -> None:
        raise GarbledError("no news was expected")

    def after_message(self) -> None:
        """Called when a message has been taken in, and proxies can be used again."""

    def substitute(self, value: object) -> object:
        """What to send in place of an object of our own."""
        return value

    def about_to_lend(self, value: object) -> None:
        """Called before the other end gets a handle on a value."""

    def cause_of(self, error: BaseException) -> BaseException | None:
        return None

    def origin_of(self, error: BaseException) -> str:
        """Where an exception was raised, to be handed to the other end's `about_to_raise`."""
        return ""

    def about_to_raise(self, error: BaseException, origin: str) -> None:
        """Called with each exception that comes from the other end."""

    def claimed_class(self, name: str) -> type | None:
        """The class of ours that instances of the mirror with this name should pass for."""
        return None

    def mirrored(self, mirror: type) -> None:
        """Called with each new mirror."""


def _check_shape(kind: object, body: list[Any]) -> None:
    if kind == "do" and body and type(body[0]) is str:
        return
    if kind == "result" and len(body) == 1:
        return
    if kind == "raised" and len(body) == 2:
        error, origin = body
        if issubclass(type(error), BaseException) and type(origin) is str:
            return
    raise GarbledError("a message has an unknown form")


def _signature(parts: Any) -> object:
    """An `inspect.Signature`, from what the action "signature" gives."""
    from inspect import Parameter, Signature

    parameters, returned = parts
    return Signature(
        [Parameter(name, kind, **dict(options)) for name, kind, options in parameters],
        **dict(returned),
    )
