"""Compares two `Observed` records output by output, and makes the `Judgement`."""

import inspect
import re
from copy import copy, deepcopy
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader import compare
from grader.assignment.scripts import Scripts
from grader.common import text
from grader.common.language import _
from grader.compare import checker, numbers, showing
from grader.compare.base import Context, Difference
from grader.model import values
from grader.model.assignment import Case
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.listing import Listing, Place
from grader.model.observed import Observed, Output

_MAX_DIFFERENCES = 4
_MAX_WRITTEN_OUT = 2000
# The checker is not called after these, so it needn't handle them.
_UNCHECKABLE = Cause.MISSING_FILE, Cause.UNREADABLE_FILE, Cause.NO_EXCEPTION, Cause.WRONG_EXCEPTION
_NEEDS_A_TOLERANCE = (
    "a number differs from the reference's by so little that it may or may not be rounding. In "
    "the assignment's [compare], set `relative_tolerance = 1e-6` to ask for six right digits, "
    "however small the number is. Only if the reference's tiny number stands for 0, as sin(pi) "
    "does, set `tolerance = 1e-9` too. Then run `grader verify`"
)


class Judge(Struct, frozen=True):
    """Judges the runs of one case. `args` are its function's arguments, for a checker."""

    case: Case
    scripts: Scripts
    args: list[Any]

    def judge(self, expected: Observed, got: Observed, listing: Listing | None = None) -> Judgement:
        """The verdict on `got`. Without a `listing`, it skips the slow parts of the message."""
        if got.judgement:
            return got.judgement
        context = Context(self.case.comparison, detailed=listing is not None, hook=self._hook)
        found = _differences(expected.outputs, got, context)
        judgement = _from_differences(found, expected, got, listing)
        if found and self._may_be_rounding({name: expected.outputs[name] for name in found}, got):
            judgement = Judgement(Verdict.ERROR, _NEEDS_A_TOLERANCE, Cause.GRADER_FAILED)
        is_checkable = not any(difference.cause in _UNCHECKABLE for difference in found.values())
        if self.case.comparison.checker and is_checkable:
            return self._ask_checker(expected, got, listing, judgement)
        return judgement

    def alike(self, one: Observed, other: Observed) -> bool:
        """Whether two runs gave the same outputs, or failed in the same way."""
        if one.judgement or other.judgement:
            return bool(one.judgement and other.judgement) and one.failure == other.failure
        context = Context(self.case.comparison, detailed=False)
        return not any(
            compare.difference(name, output, other.outputs.get(name), context)
            for name, output in one.outputs.items()
        )

    def _may_be_rounding(self, expected: dict[str, Output], got: Observed) -> bool:
        """Whether these outputs differ only in numbers so close that the teacher must decide."""
        if numbers.has_tolerance(self.case.comparison):
            return False
        context = Context(self.case.comparison, detailed=False, lenient=True)
        hold_numbers = all(
            output.form == "value" or compare.json.handles(name, output, context)
            for name, output in expected.items()
        )
        return hold_numbers and not _differences(expected, got, context)

    def _ask_checker(
        self, expected: Observed, got: Observed, listing: Listing | None, default: Judgement
    ) -> Judgement:
        function: Any = self.scripts.hook(self.case.comparison.checker)
        try:
            decision = checker.ask(function, self.case, deepcopy(self.args), expected, got)
        except Exception:
            problem = checker.check_structure(expected, got)
            if default.passed or not problem:
                raise
            return Judgement(Verdict.WRONG, problem, Cause.WRONG_FORM, got=default.got)
        if decision is None:
            return default
        share, message = decision
        if share == 1:
            return Judgement(Verdict.PASSED, message)
        place = Place()
        returned = [output for output in got.outputs.values() if output.form == "value"]
        if listing and len(returned) == 1:
            place, where = _locate(returned[0], None, listing)
            message += where
        cause = Cause.PARTLY_RIGHT if share else Cause.CHECKER_REFUSED
        return Judgement(Verdict.WRONG, message, cause, place, share=share, got=default.got)

    def _hook(self, name: str, expected: Any, got: Any) -> Any:
        hook = self.scripts.hook(name)
        if not hook:
            return None
        more = {}
        if "case" in inspect.signature(hook).parameters:
            more["case"] = checker.Question.of(self.case, deepcopy(self.args))
        # It gets copies, as it might draw on an image.
        return hook(copy(expected), copy(got), self.case.inputs, **more)


def format_output(output: Output | None) -> str:
    """A value, exception or text, formatted for a page. Other outputs give ""."""
    if output is None:
        return ""
    if output.form == "value":
        return showing.show_long(values.decode(output.content, keep_names=True))
    if output.form == "exception":
        return output.remark or output.content or ""
    if output.form == "printed" or compare.text.handles("", output, Context()):
        return text.shorten(compare.text.read(output) or "", _MAX_WRITTEN_OUT)
    return ""


def _differences(
    expected: dict[str, Output], got: Observed, context: Context
) -> dict[str, Difference]:
    """The outputs that differ, by name."""
    return {
        name: difference
        for name, output in expected.items()
        if (difference := compare.difference(name, output, got.outputs.get(name), context))
    }


def _from_differences(
    wrong: dict[str, Difference], expected: Observed, got: Observed, listing: Listing | None
) -> Judgement:
    parts = {name: name not in wrong for name in expected.outputs}
    if not wrong:
        return Judgement(Verdict.PASSED, parts=parts)
    shown = _worth_showing(wrong, got)
    cause, *others = dict.fromkeys(difference.cause for difference in shown.values())
    pictures = [difference.picture for difference in shown.values() if difference.picture]
    judgement = Judgement(Verdict.WRONG, "", cause, other_causes=tuple(others), parts=parts)
    if listing is None:
        return replace(judgement, message=next(iter(shown.values())).message)
    first = next(iter(shown))
    place, where = Place(), ""
    if first in got.outputs:
        place, where = _locate(got.outputs[first], shown[first].line, listing)
    messages = [difference.message for difference in shown.values()]
    messages[0] += where
    return replace(
        judgement,
        message="\n".join(messages),
        summary=shown[first].summary,
        place=place,
        picture=pictures[0] if pictures else None,
        expected=format_output(expected.outputs[first]),
        got=format_output(got.outputs.get(first)),
    )


def _worth_showing(wrong: dict[str, Difference], got: Observed) -> dict[str, Difference]:
    """After a wrong step of a code case, the later ones are often wrong only because of it."""
    later_steps = [step.output for step in got.steps if step.output in wrong][1:]
    names = [name for name in wrong if name not in later_steps]
    return {name: wrong[name] for name in names[:_MAX_DIFFERENCES]}


def _locate(output: Output, line: int | None, listing: Listing) -> tuple[Place, str]:
    """The source line that produced a wrong output, and a message that quotes it."""
    index = line if output.form == "printed" else 0
    if index is None or index >= len(output.places):
        return Place(), ""
    place = output.places[index]
    quoted = listing.quote(place)
    if not quoted:
        return Place(), ""
    if output.form == "printed":
        sentence = _("It was printed by {place}:")
    elif output.form == "exception" and output.content:
        sentence = _("It was raised by {place}:")
    elif re.search(r"\b(return|lambda)\b", listing.lines(place.file)[place.line - 1]):
        sentence = _("It was returned by {place}:")
    elif output.content is None:
        sentence = _("The function reached its end with no `return`, after {place}:")
    else:
        return Place(), ""
    return place, f"\n{sentence.format(place=listing.name(place))}\n    {quoted}"
