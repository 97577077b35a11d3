"""Stand-ins for otter-grader and okpy, which note the questions that a notebook asks to check."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

Namespace = dict[str, Any]

_waiting: dict[str, Namespace] = {}  # by question: the variables as they were at the request
_ever_asked: set[str] = set()


class Notebook:
    """Both `otter.Notebook` and okpy's `Notebook`. Methods such as `export` do nothing."""

    def __init__(self, *_args: object, **_kwargs: object) -> None:
        pass

    def check(self, question: str, global_env: Namespace | None = None) -> None:
        """The grader runs the question's checks once the cell has ended."""
        variables = sys._getframe(1).f_globals if global_env is None else global_env
        _waiting[question] = dict(variables)
        _ever_asked.add(question)

    grade = check

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # IPython looks for methods such as `_repr_html_`.
            raise AttributeError(name)
        return lambda *_args, **_kwargs: None


class _TestCase:
    """otter's `test_case` decorator. The grader has read its arguments already."""

    def __init__(self, *_args: object, **_kwargs: object) -> None:
        pass

    def __call__(self, function: object) -> object:
        return function


def install() -> None:
    """Replace both tools, whether or not they are installed."""
    members: dict[str, Namespace] = {
        "otter": {"Notebook": Notebook},
        "otter.test_files": {"test_case": _TestCase},
        "client": {},
        "client.api": {},
        "client.api.notebook": {"Notebook": Notebook},
    }
    for name, own in members.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(own, __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)


def take(names: list[str]) -> Namespace | None:
    """The variables of a waiting request for the question that has these names, if any."""
    found = [_waiting.pop(name) for name in names if name in _waiting]
    return found[-1] if found else None


def was_asked(names: list[str]) -> bool:
    return not _ever_asked.isdisjoint(names)
