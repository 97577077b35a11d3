"""Real generators for the student's, for tests that ask `type(result) is types.GeneratorType`.

A proxy passes `isinstance` and `inspect.isgenerator`, but nothing can deceive `type`.
"""

from collections.abc import Generator
from functools import partial
from types import GeneratorType
from typing import Any

from grader.sandbox.guest.objects import mirrors


class RealGenerators:
    """The generators of one test. Each stands for a proxy, and passes on what is done with it."""

    def __init__(self) -> None:
        self.is_over = False  # The test has ended, so the student's process can't be reached.
        self._generators: dict[int, object] = {}  # by their proxies' ids
        self._proxies: dict[int, object] = {}  # by their generators' ids

    def generator_for(self, value: Any) -> object:
        """A real generator, if the value is a proxy for one. Otherwise it is the value itself."""
        if not (mirrors.is_proxy(value) and isinstance(value, GeneratorType)):
            return value
        if id(value) not in self._generators:
            generator: Any = self._pass_on(value)
            next(generator)  # The student's may have begun already, and so be ready for `send`.
            generator.__name__ = generator.__qualname__ = str(value.__qualname__)
            self._generators[id(value)] = generator
            self._proxies[id(generator)] = value
        return self._generators[id(value)]

    def proxy_for(self, value: object) -> object:
        """The opposite of `generator_for`."""
        return self._proxies.get(id(value), value)

    def _pass_on(self, proxy: Any) -> Generator[object, object, object]:
        item = None
        while True:
            try:
                sent = yield item
            except GeneratorExit:
                if not self.is_over:
                    proxy.close()
                raise
            except BaseException as error:
                step = partial(proxy.throw, error)
            else:
                step = partial(proxy.send, sent)
            try:
                item = step()
            except StopIteration as stop:
                return stop.value
