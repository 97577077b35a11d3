"""Turns a notebook's text into cells for templates/notebook.html, capped in size.

`read` depends on nothing but the text, which a results folder keeps beside the TA's page. The
outputs are those that the student saved. They may be stale, damaged or made up.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any
from urllib.parse import unquote

import msgspec
from markupsafe import Markup
from msgspec import Struct

from grader.common import text
from grader.intake.notebooks import all_cells
from grader.report import safe_html

# Limits for one notebook. Sizes are in characters.
_MAX_CELLS = 2000
_MAX_CODE_LINES = 10_000
_MAX_MARKDOWN = 500_000
_MAX_OUTPUTS = 1_000_000
_MAX_IMAGES = 8 << 20
# Limits for one cell or output.
_MAX_OUTPUT_COUNT = 50
_MAX_TEXT = 10_000
_MAX_MARKUP = 50_000
_MAX_PARSING_COST = 300_000
_LINE_WIDTH = 500

_SVG = "image/svg+xml"
_IMAGE_TYPES = "image/png", "image/jpeg", "image/gif", "image/webp", _SVG
# Colab adds the last of these to plain values.
_PLAIN_TYPES = {"text/plain", "text/latex", "application/vnd.google.colaboratory.intrinsic+json"}
_FORMAT_3_TYPES = {
    "text": "text/plain",
    "html": "text/html",
    "latex": "text/latex",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "svg": _SVG,
}
_BASE64 = re.compile(r"[A-Za-z0-9+/=]+")
_DATA_URL = re.compile(rf"data:image/(?:png|jpe?g|gif|webp|svg\+xml);base64,{_BASE64.pattern}")
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Block(Struct, frozen=True):
    """A text cell's content, or one output. It has `html`, an `image` or plain `text`."""

    html: Markup | None = None
    image: str = ""  # a data URL
    text: str = ""
    is_error: bool = False
    is_cut: bool = False  # some or all of it is left out


class Cell(Struct, frozen=True):
    """A cell, ready to show. Only a code cell has `lines`, and its blocks are its outputs."""

    number: int  # among all the cells, from 1, as messages count them
    lines: tuple[Markup, ...]
    blocks: list[Block]
    is_cut: bool = False


class ShownNotebook(Struct, frozen=True):
    cells: list[Cell]
    is_cut: bool  # the last cells are left out


class _SavedOutput(Struct):
    """An output in notebook format 4."""

    output_type: str = ""
    name: str = ""
    text: str | list[str] = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []


class _Budget:
    """The characters that one kind of content may still add to the page."""

    def __init__(self, size: int) -> None:
        self.left = size

    def spend(self, size: int) -> bool:
        """Returns False, and spends nothing, if there is not that much left."""
        if size > self.left:
            return False
        self.left -= size
        return True


@lru_cache(1)  # The TA's page and the feedback are written one after the other.
def read(notebook: str) -> ShownNotebook:
    """Intake has validated each cell's type and each code cell's source, and nothing else."""
    document = json.loads(notebook)
    saved = document["cells"] if "cells" in document else list(map(_upgraded, all_cells(document)))
    reader = _CellReader()
    cells = [reader.cell(number, cell) for number, cell in enumerate(saved[:_MAX_CELLS], 1)]
    return ShownNotebook(cells, is_cut=len(saved) > _MAX_CELLS)


def _upgraded(cell: Mapping[str, Any]) -> dict[str, Any]:
    """A cell of format 3 in format 4. nbformat's converter would raise on any damaged output."""
    if cell["cell_type"] == "heading":
        return {"cell_type": "markdown", "source": "# " + _joined(cell.get("source"))}
    outputs = []
    for output in cell["outputs"] if isinstance(cell.get("outputs"), list) else []:
        old = output if isinstance(output, dict) else {}
        kind = "error" if old.get("output_type") == "pyerr" else old.get("output_type")
        data = {mime: old[key] for key, mime in _FORMAT_3_TYPES.items() if key in old}
        outputs.append(old | {"output_type": kind, "name": old.get("stream", ""), "data": data})
    return {**cell, "source": cell.get("input", cell.get("source")), "outputs": outputs}


class _CellReader:
    """Reads one notebook's cells in order. Budgets are separate, so outputs displace no answer."""

    def __init__(self) -> None:
        self._lines_left = _MAX_CODE_LINES
        self._markdown = _Budget(_MAX_MARKDOWN)
        self._outputs = _Budget(_MAX_OUTPUTS)
        self._images = _Budget(_MAX_IMAGES)

    def cell(self, number: int, saved: Mapping[str, Any]) -> Cell:
        source = text.unix_newlines(_joined(saved.get("source")))
        if saved["cell_type"] == "code":
            return self._code_cell(number, source, saved.get("outputs"))
        if saved["cell_type"] == "markdown":
            attachments = saved.get("attachments")
            attachments = attachments if isinstance(attachments, dict) else {}
            block = self._markup(source, self._markdown, attachments, is_markdown=True)
        else:
            block = _plain(source, self._markdown)
        return Cell(number, (), [block])

    def _code_cell(self, number: int, source: str, outputs: object) -> Cell:
        every_line = text.printable(source).removesuffix("\n").split("\n")
        lines = [text.shorten(line, _LINE_WIDTH) for line in every_line[: self._lines_left]]
        self._lines_left -= len(lines)
        saved = list(_saved_outputs(outputs))
        blocks = [self._output(output) for output in saved[:_MAX_OUTPUT_COUNT]]
        if len(saved) > _MAX_OUTPUT_COUNT:
            blocks.append(Block(is_cut=True))
        if all(block == Block(is_cut=True) for block in blocks):
            del blocks[1:]
        return Cell(number, safe_html.highlight("\n".join(lines)), blocks, lines != every_line)

    def _output(self, output: _SavedOutput) -> Block:
        if output.output_type == "stream":
            return _plain(_joined(output.text), self._outputs, is_error=output.name == "stderr")
        if output.output_type == "error":
            traceback = "\n".join(output.traceback) or f"{output.ename}: {output.evalue}"
            return _plain(traceback, self._outputs, is_error=True)
        data = output.data
        if (image := _bundle_url(data)) and self._images.spend(len(image)):
            return Block(image=image)
        for kind in "text/html", "text/markdown":
            if markup := _joined(data.get(kind)):
                block = self._markup(markup, self._outputs, {}, is_markdown=kind != "text/html")
                if block.html and ("<img" in block.html or block.html.striptags()):
                    return block
        # The plain text of a widget or of a plot that is too large is only its name.
        block = _plain(_joined(data.get("text/latex") or data.get("text/plain")), self._outputs)
        is_whole = bool(data) and data.keys() <= _PLAIN_TYPES
        return Block(text=block.text, is_cut=block.is_cut or not is_whole)

    def _markup(
        self, source: str, budget: _Budget, attachments: Mapping[str, Any], *, is_markdown: bool
    ) -> Block:
        images = {name: _bundle_url(bundle) for name, bundle in attachments.items()}
        left_out = []

        def attach(url: re.Match[str]) -> str:
            """Make an inline image an attachment, so that it counts as an image and not as text."""
            name = f"inline-image-{len(images)}"
            images[name] = url[0]
            return f"attachment:{name}"

        def image_url(address: str) -> str | None:
            url = images.get(unquote(address.removeprefix("attachment:")))
            if url and self._images.spend(len(url)):
                return url
            left_out.append(address)
            return None

        source = _DATA_URL.sub(attach, source)
        html = text.printable(source[:_MAX_MARKUP])
        if not budget.spend(len(html)):
            return Block(is_cut=True)
        if is_markdown:
            html = safe_html.unsanitized_markdown(html)
        cost = safe_html.parsing_cost(html)
        if cost > _MAX_PARSING_COST or not budget.spend(
            cost // 20 + max(len(html) - len(source), 0)
        ):
            return _plain(source, budget)
        images_left = self._images.left
        safe = safe_html.sanitize(html, image_url)
        growth = len(safe) - len(html) - (images_left - self._images.left)
        if not budget.spend(max(growth, 0)):
            budget.left = 0  # Don't parse many more like it.
            return Block(is_cut=True)
        return Block(html=safe, is_cut=bool(left_out) or len(source) > _MAX_MARKUP)


def _bundle_url(bundle: object) -> str:
    """The data URL of the image in a MIME bundle, or "".

    An SVG is shown through `<img>` too, where it can run no script and load nothing.
    """
    if not isinstance(bundle, dict):
        return ""
    for kind in _IMAGE_TYPES:
        content = _joined(bundle.get(kind))
        if kind == _SVG and "<" in content:
            content = b64encode(content.encode(errors="replace")).decode()
        content = "".join(content.split())
        if _BASE64.fullmatch(content):
            return f"data:{kind};base64,{content}"
    return ""


def _saved_outputs(outputs: object) -> Iterator[_SavedOutput]:
    """Consecutive pieces of a stream are merged. A damaged output becomes an empty one."""
    parsed = map(_parse_output, outputs if isinstance(outputs, list) else [])
    for (kind, name), run in groupby(parsed, lambda output: (output.output_type, output.name)):
        if kind == "stream":
            yield _SavedOutput(kind, name, [_joined(output.text) for output in run])
        else:
            yield from run


def _parse_output(output: object) -> _SavedOutput:
    try:
        return msgspec.convert(output, _SavedOutput)
    except ValueError:
        return _SavedOutput()


def _joined(value: object) -> str:
    """Notebooks store text as one string or as a list of lines. Anything else counts as empty."""
    parts = value if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str))


def _plain(content: str, budget: _Budget, *, is_error: bool = False) -> Block:
    """Text as a terminal leaves it, without colours. A long one keeps its start and its end."""
    lines = _ANSI_ESCAPE.sub("", content).split("\n")
    # A progress bar redraws its line after each carriage return.
    content = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).rstrip("\n")
    is_cut = len(content) > _MAX_TEXT
    if is_cut:
        content = f"{content[: _MAX_TEXT // 2]}\n...\n{content[-_MAX_TEXT // 2 :]}"
    content = text.printable(content)
    if not budget.spend(len(content)):
        return Block(is_cut=True)
    return Block(text=content, is_error=is_error, is_cut=is_cut)
