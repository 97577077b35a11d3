"""Terminal output: colour, a progress bar and tables on a terminal, and plain text elsewhere."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

from grader.common import text

_MAX_LISTED = 40


def safe(words: str) -> str:
    """Escape terminal control characters and CI workflow commands."""
    words = re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text.printable(words))
    return words.replace("##[", "## [")


def say(words: str = "", style: str = "") -> None:
    if style and sys.stdout.isatty():
        from rich.console import Console

        Console(soft_wrap=True).out(safe(words), style=style, highlight=False)
    else:
        print(safe(words))


def warn(*warnings: str) -> None:
    for words in warnings:
        print(safe(f"warning: {words}"), file=sys.stderr)


@contextmanager
def progress(label: str, steps: int) -> Iterator[Callable[[int], None]]:
    """Show a progress bar. Yields a function that advances it."""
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


def show_list(heading: str, items: Sequence[str], most: int | None = _MAX_LISTED) -> None:
    if items:
        say(f"\n{heading}:", "bold")
    for item in items[:most]:
        say(f"  {text.one_line(item)}")
    if most and len(items) > most:
        say(f"  and {len(items) - most} more, in the results folder")
