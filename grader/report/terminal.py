"""Terminal output: colour, a progress bar and tables on a terminal, and plain text elsewhere."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from textwrap import indent
from time import monotonic

from grader.common import text
from grader.common.results import CaseResult, SubmissionResult, total
from grader.report.overview import score_text

_OUTPUT_LINES = 10
_MOST_LISTED = 40
_FAILURES_IN_FULL = 10


def safe(words: str) -> str:
    """Text that neither a terminal nor a CI runner will take for a command."""
    words = re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text.printable(words))
    return words.replace("##[", "## [")


def say(words: str = "", style: str = "") -> None:
    if style and sys.stdout.isatty():
        from rich.console import Console

        Console(soft_wrap=True).out(safe(words), style=style, highlight=False)
    else:
        print(safe(words))


def warn(words: str) -> None:
    print(safe(f"warning: {words}"), file=sys.stderr)


@contextmanager
def progress(label: str, steps: int) -> Iterator[Callable[[int], None]]:
    """Yields the function that moves the bar on."""
    if not steps or not sys.stdout.isatty():
        yield lambda _: None
        return
    from rich.progress import MofNCompleteColumn, Progress

    # With no thread to refresh it, workers can be forked safely while the bar is up.
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, auto_refresh=False, transient=True) as bar:
        task, drawn = bar.add_task(label, total=steps), 0.0

        def advance(done: int) -> None:
            nonlocal drawn
            bar.advance(task, done)
            if monotonic() - drawn > 0.1:
                bar.refresh()
                drawn = monotonic()

        yield advance


def table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], styles: Sequence[str] = ()
) -> None:
    cells = [[safe(text.one_line(cell)) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        widths = [min(40, max(map(len, column))) for column in zip(headings, *cells, strict=True)]
        for row in headings, *cells:
            say("  ".join(map(str.ljust, row, widths)).rstrip())
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    drawn = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for row, style in zip(cells, styles or [""] * len(cells), strict=True):
        drawn.add_row(*(Text(cell, style if n == 1 else "") for n, cell in enumerate(row)))
    Console().print(drawn)


def explanation(case: CaseResult, pictures: Path) -> str:
    """Why a case failed: the message, the picture's place, and the start of what was printed."""
    parts = [part for part in (case.about, case.input, case.message_with_hint) if part]
    if case.picture:
        parts.append(f"Picture: {pictures / case.picture}")
    if lines := case.output.splitlines():
        parts.append("Your code printed:")
        parts += [f"| {text.shorten(line, 200)}" for line in lines[:_OUTPUT_LINES]]
        parts += ["| ..."] if lines[_OUTPUT_LINES:] else []
    return safe("\n".join(parts))


def show_submission(result: SubmissionResult, pictures: Path) -> None:
    for note in result.notes:
        say(f"Note: {note}")
    alike: dict[tuple[str, str], list[CaseResult]] = {}
    for case in result.cases:
        if case.passed:
            near = f"borderline: {case.seconds:.2f} s" if case.borderline else ""
            say("  ".join(filter(None, [case.name, "passed", case.message, near])), "green")
        else:
            alike.setdefault((case.message, case.picture), []).append(case)
    for number, (case, *others) in enumerate(alike.values()):
        names = text.listing([c.name for c in (case, *others)], 3)
        near = "  (borderline)" if case.borderline else ""
        say(f"\n{names}  {case.verdict}{near}", "bold red")
        details = explanation(replace(case, hint=""), pictures)  # The hint comes once, at the end.
        say(indent(details if number < _FAILURES_IN_FULL else details.partition("\n")[0], "  "))
    for warning in result.public_warnings:
        say(f"\nWarning: {warning}", "yellow")
    if result.hint:
        say(f"\nHint: {result.hint}", "bold yellow")
    passed = sum(case.passed for case in result.cases)
    score = f"{score_text(total(result.cases))} of {text.number(result.max_score)} points"
    reading = f" (by the accepted reading {result.reading})" if result.reading else ""
    say(f"\n{passed} of {text.count(len(result.cases), 'case')} passed: {score}{reading}", "bold")


def show_list(heading: str, items: Sequence[str], most: int | None = _MOST_LISTED) -> None:
    if items:
        say(f"\n{heading}:", "bold")
    for item in items[:most]:
        say(f"  {text.one_line(item)}")
    if most and len(items) > most:
        say(f"  and {len(items) - most} more, in the results folder")
