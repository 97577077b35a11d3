"""Builds and validates the outputs that several kinds of exercise have in common."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from grader.common.language import _
from grader.compare.showing import show
from grader.model import values
from grader.model.assignment import Case
from grader.model.observed import Observed, Output
from grader.sandbox import Job, Session
from grader.sandbox.session import Result

PRINTED = "printed"
DRAWN = "drawn"
_EMPTY_FIGURE = {"figure": {"dict": [["title", ""], ["panels", []]]}}


@contextmanager
def reseeded(session: Session, observed: Observed, expected: Observed | None) -> Iterator[None]:
    """Run the body with the random generators in the state that they had for the reference.

    Otherwise a trial call at the top of a student's file would shift the numbers that a case draws.
    """
    if expected is None:
        how = session.request("undo draws", None)
        yield
        observed.reseeded = str(how) if session.request("has drawn") else ""
    else:
        if expected.reseeded:
            session.defer("undo draws", expected.reseeded)
        observed.reseeded = expected.reseeded
        yield


def start_drawing(case: Case, session: Session, expected: Observed | None) -> bool:
    """Whether a call's answer may be a figure. If so, those that a trial call left are closed."""
    if expected is None:
        may_draw = not case.outputs
    else:
        returned = expected.outputs.get("value")
        is_figure = returned and isinstance(returned.content, dict) and "figure" in returned.content
        may_draw = bool(is_figure) or DRAWN in expected.outputs
    if may_draw:
        session.defer("start drawing")
    return may_draw


def add_drawn(session: Session, observed: Observed, expected: Observed | None) -> None:
    """If all that the reference's call does is to draw, its figures replace the call's value."""
    if not (DRAWN in expected.outputs if expected else is_idle(observed)):
        return
    figures = session.drawn().value
    if figures or expected:
        is_single = isinstance(figures, list) and len(figures) == 1
        shown = figures[0] if isinstance(figures, list) and is_single else figures or _EMPTY_FIGURE
        observed.outputs.pop("value", None)
        observed.outputs[DRAWN] = Output("value", shown, _("the figure"))


def of_result(result: Result, subject: str, raises: str | None) -> Output:
    """The value of a call or an expression; or, for a case with `raises`, its exception."""
    if raises is None:
        return Output("value", result.value, subject, [result.place])
    if result.raised is None:
        returned = show(values.decode(result.value, keep_names=True))
        return Output("exception", None, subject, [result.place], remark=returned)
    raised = result.raised
    remark = f"{raised.type}: {raised.text}".removesuffix(": ")
    name = raises if _is_instance(raises, raised.classes) else f"{raised.type} instead"
    return Output("exception", name, subject, [raised.place], remark)


def validate_raises(reference: Observed, raises: str | None) -> str:
    """An error message if the reference didn't raise what the case says, or else an empty one."""
    for output in reference.outputs.values():
        if output.form == "exception" and output.content != raises:
            verb = "raises" if output.content else "returns"
            return f"it should raise {raises}, but {verb} {output.remark}"
    return ""


def is_idle(run: Observed) -> bool:
    """Whether a submission that does nothing would give the same outputs."""
    idle = {"exit status": 0}
    return all(
        not output.content.strip() if output.form == "printed" else output.content == idle.get(name)
        for name, output in run.outputs.items()
    )


def validate_effects(case: Case, reference: Observed) -> str:
    """An error message if the reference has only side effects that the case doesn't compare."""
    for output in reference.outputs.values():
        if output.content == _EMPTY_FIGURE:
            return (
                f"{output.subject} is an empty figure. A notebook closes each figure at the end of "
                "its cell, so write `drawn_figures()[-1]` for the last one that was drawn"
            )
    effects = [
        f"the reference changes {argument}, which nothing compares. Write a `code` case that "
        "names the argument, makes the call, and ends with that name"
        for argument in reference.changed_arguments
    ]
    effects += reference.cautions
    printed = reference.outputs.get(PRINTED)
    if printed and printed.with_prompts and not case.comparison.printed:
        effects.append(
            "all that the reference shows is prompts of `input()`, which nothing compares. In the "
            "case's `compare`, set `prompts = true`, or `printed = true` if it is to print nothing"
        )
    if effects and is_idle(reference):
        return f"a submission that does nothing would pass it: {effects[0]}"
    return ""


def raise_stdout_limit(case: Case, job: Job) -> Job:
    """The job, with its stdout limit raised to fit as much text as a result may have."""
    if case.comparison.printed is False:
        return job
    return replace(job, max_printed=4 * job.max_result, compare_prompts=case.comparison.prompts)


def add_printed(session: Session, observed: Observed) -> None:
    """End the session, and add its standard output, without prompts, to `observed`."""
    session.finish()
    printed, places = session.printed.compared()
    readings = session.printed.around_prompts()
    whole, bare, unasked = (None if each == printed else each for each in readings)
    observed.outputs[PRINTED] = Output(
        "printed", printed, _("printed text"), places, "", whole, bare, unasked
    )


def _is_instance(wanted: str, classes: tuple[str, ...]) -> bool:
    """A builtin's name means that builtin. Any other may be the student's class or a library's."""
    name = wanted.rpartition(".")[2]
    builtin = getattr(builtins, wanted, None)
    if isinstance(builtin, type):
        return builtin.__name__ in classes  # IOError is another name for OSError.
    return f".{name}" in classes
