"""Runs a doctest's examples. The grader keeps the expected output, and does the comparing."""

import builtins
import importlib
import traceback
from typing import Any

_MAX_CHARACTERS = 200_000


def namespace(module_name: str, is_students: bool, redefined: list[str]) -> dict[str, Any]:
    """A copy of a module's globals. A student's names don't shadow builtins, unless `redefined`."""
    module = importlib.import_module(module_name)
    names = dict(vars(module))
    if is_students:
        for name in (names.keys() & vars(builtins).keys()) - {*redefined, "__name__"}:
            del names[name]
    names["__builtins__"] = builtins  # The course's rules are not for the examples.
    return names


def run(
    sources: list[str], names: dict[str, Any], tracer: Any = None
) -> tuple[list[tuple[str, str | None]], list[BaseException]]:
    """Returns each example's (output, exception text), and the exceptions that were raised.

    With a `tracer`, each example is a part of the trace.
    """
    import doctest

    outputs: list[tuple[str, str | None]] = []
    errors: list[BaseException] = []

    class Recorder(doctest.DocTestRunner):
        """Records every example's output, whether doctest calls it a success or a failure."""

        def report_start(self, out: Any, test: Any, example: Any) -> None:
            if tracer:
                tracer.part = len(outputs)
                tracer.start()  # doctest's debugger has reset Python's trace function.

        def report_success(self, out: Any, test: Any, example: Any, got: str) -> None:
            outputs.append((got[:_MAX_CHARACTERS], None))

        report_failure = report_success

        def report_unexpected_exception(self, out: Any, test: Any, example: Any, info: Any) -> None:
            errors.append(info[1])
            lines = traceback.format_exception_only(info[1])
            if isinstance(info[1], SyntaxError):  # doctest drops the lines that quote the source.
                lines = lines[-1:]
            outputs.append(("", "".join(lines)[:_MAX_CHARACTERS]))

    examples = [doctest.Example(source, "") for source in sources]
    test = doctest.DocTest(examples, names, "examples", None, None, None)
    Recorder(verbose=False).run(test)
    return outputs, errors
