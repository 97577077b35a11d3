"""Formats a case's calls and input as an interactive session, up to the first wrong result."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from grader.common import pixels, text
from grader.common.language import _, listed, ngettext
from grader.compare.showing import SHOWN_ITEMS, show
from grader.model import values
from grader.model.assignment import Case
from grader.model.judgement import Judgement
from grader.model.observed import Observed

_MAX_LINES = 12  # of the typed input, and of each file
_MAX_WIDTH = 200
_MAX_FILES = 3
_PREVIEW_LINES = 3  # of a long file that is only background, such as a word list
_MAX_FILE_CHARACTERS = 800  # shown of each file, so that all of them fit in a stored result


def of(case: Case, observed: Observed, judgement: Judgement) -> str:
    """The steps, each with its result if that was right, what was typed, and a failure's files."""
    lines = []
    for step in observed.steps:
        lines.append(step.text)
        output = observed.outputs.get(step.output)
        if judgement.parts.get(step.output) is False:
            break
        is_known_right = judgement.parts.get(step.output)
        if output and is_known_right and output.form == "value" and output.content is not None:
            is_list = isinstance(output.content, list)
            start = output.content[: SHOWN_ITEMS + 1] if is_list else output.content
            lines.append(show(values.decode(start, keep_names=True)))
    if case.stdin and observed.steps:
        typed = case.stdin.removesuffix("\n").split("\n")
        lines.append(_("with this typed in:"))
        lines += [f"  {text.shorten(line, _MAX_WIDTH)}" for line in typed[:_MAX_LINES]]
        if len(typed) > _MAX_LINES:
            lines.append("  ...")
    # With no output file, a picture is a drawing of the input, such as a world's map.
    is_drawn = judgement.picture and not case.outputs
    if observed.steps and not judgement.passed and not is_drawn:
        lines += _text_files(case, "\n".join(lines))
    return "\n".join(lines)


def _text_files(case: Case, ran: str) -> Iterator[str]:
    """The start of each text input. The files that are named in `ran` come first."""
    heads = {
        name: head
        for name, content in case.inputs.items()
        if not name.endswith("/") and (head := _head(content))
    }
    named = {name for name in heads if _is_named(name, ran)}
    names = sorted(heads, key=lambda name: name not in named)
    for name in names[:_MAX_FILES]:
        lines, count = heads[name]
        if count > _MAX_LINES and case.required_names and name not in named:
            lines = lines[:_PREVIEW_LINES]
        heading = _("where {file} contains:") if count else _("where {file} is empty")
        yield heading.format(file=name)
        yield from (f"  {line}" for line in lines)
        if more := count - len(lines):
            rest = ngettext("... and {count} more line", "... and {count} more lines", more)
            yield "  " + rest.format(count=more)
    if others := names[_MAX_FILES:]:
        yield _("Not shown: {files}").format(files=listed(others))


def _is_named(path: str, ran: str) -> bool:
    """Whether the file, or the folder that it is in, is a whole word of `ran`."""
    name = re.escape(path.partition("/")[0])
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", ran))


@lru_cache(maxsize=256)
def _head(content: bytes) -> tuple[Sequence[str], int] | None:
    """A file's first lines, shortened, and its number of lines. None if it is not text."""
    if content.startswith(pixels.SIGNATURE) or "\0" in (decoded := text.decode(content)):
        return None
    lines = decoded.removesuffix("\n").split("\n") if decoded else []
    shown = [text.shorten(line, _MAX_WIDTH) for line in lines[:_MAX_LINES]]
    while sum(map(len, shown)) > _MAX_FILE_CHARACTERS:
        shown.pop()
    return shown, len(lines)
