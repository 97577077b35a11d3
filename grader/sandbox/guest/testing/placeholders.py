"""Stubs for the student's modules, for collecting and dry-running tests with no submission.

A test file's top level may import from the student's module, call it and subclass its classes. A
placeholder accepts any of these, so that the file loads far enough to list its tests.
"""

import builtins
import dis
import os
import sys
from collections.abc import Collection, Iterator
from typing import Any

_FILL = "_fill_with_placeholders"
SOURCE = f"{_FILL}(globals())\n"  # what the grader writes in each of the student's files

_MAX_USES = 20_000  # in one test. A loop that waits for a placeholder to change never ends.
# pytest, unittest and Hypothesis look for these, and would act on a placeholder.
_RESERVED_PREFIXES = (
    *("__", "_pytest", "pytest", "_hypothesis", "is_hypothesis", "load_tests"),
    *("setup", "teardown", "setUp", "tearDown"),
)
_OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"

_uses = 0  # of a placeholder in this test
_was_run_or_read = False  # A test has started a program, or read a student's file as text.


def install(names: list[str], redefined: list[str], students_paths: Collection[str]) -> None:
    """`names` are the identifiers in the tests, any of which a star import may have to give."""
    names = [
        name
        for name in names
        if (name in redefined or not hasattr(builtins, name))
        and not name.startswith(_RESERVED_PREFIXES)
        and not name.lower().startswith("test")
    ]

    def module_attribute(name: str) -> object:
        if name == "__all__":
            defined = sys._getframe(1).f_globals
            return [each for each in names if each not in defined]
        return _attribute(None, name)

    def fill(namespace: dict[str, Any]) -> None:
        if os.path.abspath(namespace.get("__file__", "")) in students_paths:
            namespace["__getattr__"] = module_attribute
            if namespace.get("__spec__") is not None:
                return
        # Under `exec` or `runpy`, the tests look in the namespace itself.
        for name in names:
            namespace.setdefault(name, _placeholder(name))

    def note_other_use(event: str, args: tuple[Any, ...]) -> None:
        global _was_run_or_read
        if event in ("subprocess.Popen", "os.system", "os.fork"):
            _was_run_or_read = True
        elif event == "open" and isinstance(args[0], str | os.PathLike):
            is_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
            _was_run_or_read |= os.path.abspath(args[0]) in students_paths and not is_import

    vars(builtins)[_FILL] = fill
    sys.addaudithook(note_other_use)


def start_test() -> None:
    global _uses
    _uses = 0


def was_used() -> bool:
    """Whether this test's result may depend on the student's files."""
    return _uses > 0 or _was_run_or_read


def _count_use() -> None:
    global _uses
    _uses += 1
    if _uses > _MAX_USES:
        raise RuntimeError("the test never stops using its placeholders")


def _attribute(_owner: object, name: str) -> type:
    if name.startswith(_RESERVED_PREFIXES):
        raise AttributeError(name)
    _count_use()
    return _placeholder(name)


def _items(_owner: object) -> Iterator[object]:
    """`__iter__`: as many items as the caller unpacks in `a, b = ...`, and otherwise none."""
    _count_use()
    frame = sys._getframe(1)
    operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    if dis.opname[operation] != "UNPACK_SEQUENCE":
        count = 0
    return iter([_result() for _ in range(count)])


def _result(*_args: object, **_kwargs: object) -> object:
    _count_use()
    return _Result()


def _constant(value: object) -> Any:
    def method(*_args: object) -> object:
        _count_use()
        return value

    return method


def _methods(names: str, method: Any) -> dict[str, Any]:
    return {f"__{name}__": method for name in names.split()}


_METHODS: dict[str, Any] = {
    **_methods(f"{_OPERATORS} call getitem setitem neg pos abs invert round enter", _result),
    **_methods(" ".join(f"r{name}" for name in _OPERATORS.split()), _result),
    **_methods("len int index", _constant(0)),
    **_methods("str format fspath", _constant("placeholder")),
    # A condition such as `skipif(bank.VERSION < 2)` must not leave a test out.
    **_methods("lt le gt ge exit", _constant(False)),
    **_methods("bool contains", _constant(True)),
    "__float__": _constant(0.0),
    "__eq__": lambda self, other: _constant(self is other)(),
    "__hash__": object.__hash__,
    "__getattr__": _attribute,
    "__iter__": _items,
}
_Result = type("placeholder", (), _METHODS)
_Placeholder: Any = type("placeholder", (type,), _METHODS)


def _placeholder(name: str) -> type:
    """Create a stub. It is an exception class, since `pytest.raises` accepts nothing else."""
    made: type = _Placeholder(name, (Exception,), {"__module__": "placeholder"})
    return made
