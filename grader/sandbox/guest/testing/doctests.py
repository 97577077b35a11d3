"""Runs a doctest's examples. Their expected output stays with the grader, which compares."""

import builtins
import importlib
import traceback
from typing import Any

_MOST_CHARACTERS = 200_000


def namespace(module_name: str, is_students: bool, redefined: list[str]) -> dict[str, Any]:
    """A copy of a module's names, as doctest makes it. A student's `list` hides no builtin."""
    module = importlib.import_module(module_name)
    names = dict(vars(module))
    if is_students:
        for name in (names.keys() & vars(builtins).keys()) - {*redefined, "__name__"}:
            del names[name]
    names["__builtins__"] = builtins  # The course's rules are not for the examples.
    return names


def run(
    sources: list[str], names: dict[str, Any]
) -> tuple[list[tuple[str, str | None]], list[BaseException]]:
    """For each example, what it printed and its exception's text, if any. Then the exceptions."""
    import doctest

    outputs: list[tuple[str, str | None]] = []
    errors: list[BaseException] = []

    class Recorder(doctest.DocTestRunner):
        """Each example is expected to print nothing, so doctest reports all that it does."""

        def report_success(self, out: Any, test: Any, example: Any, got: str) -> None:
            outputs.append((got[:_MOST_CHARACTERS], None))

        report_failure = report_success

        def report_unexpected_exception(self, out: Any, test: Any, example: Any, info: Any) -> None:
            errors.append(info[1])
            lines = traceback.format_exception_only(info[1])
            if isinstance(info[1], SyntaxError):  # doctest drops the lines that quote the source.
                lines = lines[-1:]
            outputs.append(("", "".join(lines)[:_MOST_CHARACTERS]))

    examples = [doctest.Example(source, "") for source in sources]
    test = doctest.DocTest(examples, names, "examples", None, None, None)
    Recorder(verbose=False).run(test)
    return outputs, errors
