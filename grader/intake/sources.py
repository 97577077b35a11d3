"""Reads a submitted file as Python source, or says what the file is instead."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection
from importlib.util import decode_source

from msgspec import Struct

from grader.common import text
from grader.common.language import _
from grader.intake import archives, notebooks, statements
from grader.intake.entries import Entry, RefusedError

MAX_SOURCE_BYTES = 1 << 20
MAX_NOTEBOOK_BYTES = 64 << 20  # with its outputs; its code has the limit of any other source
_SHELL_SESSION = re.compile(r"Python \d\.\d+\.\d+\S* [(|]|>>>|=+ RESTART|In \[\d+\]: ")
_NOTEBOOK_KEY = re.compile(r'\{\s*"(cells|nbformat|nbformat_minor|metadata)"\s*:')


class Source(Struct, frozen=True):
    """A file's code. If it has a `problem`, there is no code."""

    entry: Entry
    code: str = ""
    cells: tuple[tuple[int, int], ...] = ()  # as in `Work`
    notes: tuple[str, ...] = ()
    problem: str = ""
    notebook: str = ""  # as in `Work`

    def defines(self, names: Collection[str]) -> bool:
        """Whether it defines any of these names. This works on code that doesn't compile, too."""
        if not names:
            return False
        any_name = "|".join(map(re.escape, names))
        definition = rf"^(?:(?:async +)?def|class) +(?:{any_name})\b|^(?:{any_name}) *=[^=]"
        return re.search(definition, self.code, re.MULTILINE) is not None


def read(entry: Entry) -> Source:
    """Read a .py file, or the code cells of a notebook."""
    try:
        if entry.name.lower().endswith((".ipynb", ".ipynb.txt", ".ipynb.json")):
            return _read_notebook(entry)
        return _read_python(entry)
    except RefusedError as refusal:
        return Source(entry, problem=str(refusal))


def _read_notebook(entry: Entry) -> Source:
    notebook = text.decode(entry.read(MAX_NOTEBOOK_BYTES))
    try:
        code, cells = notebooks.code_of(notebook)
    except notebooks.NotANotebookError:
        message = _("{file} can't be read as a Jupyter notebook. Open it, and save it again")
        raise entry.refused(message) from None
    if len(code) > MAX_SOURCE_BYTES:
        raise entry.too_large(MAX_SOURCE_BYTES)
    return Source(entry, code, cells, notebook=notebook)


def _read_python(entry: Entry) -> Source:
    content = entry.read(MAX_SOURCE_BYTES)
    note = ""
    try:
        code = decode_source(content)  # A file that Python can read must be read as Python does.
        if content.startswith(BOM_UTF8):
            note = _("the file starts with a byte order mark (BOM), which was ignored")
    except (SyntaxError, ValueError, LookupError):
        code, encoding = text.decode_with_encoding(content.removeprefix(BOM_UTF8))
        if not encoding.startswith("utf-8"):
            note = _("the file is not UTF-8; it was read as {encoding}").format(encoding=encoding)
    code = text.unix_newlines(code)
    if message := _other_format(content, code):
        raise entry.refused(message)
    cells = notebooks.exported_cells(code)
    if len(cells) > 1:  # With no marks between its cells, the whole script would be left out.
        code = notebooks.without_ignored_cells(code, cells)
    return Source(entry, code, cells, notes=(note,) if note else ())


def _other_format(content: bytes, code: str) -> str:
    """A message that says what the file is, if it is plainly not Python source."""
    if content.startswith(b"%PDF"):
        return _("{file} is a PDF, not Python source")
    if content.startswith((archives.ZIP_MAGIC, b"\xd0\xcf\x11\xe0")):
        return _("{file} is a zip or Word file, not Python source")
    if content.startswith((*archives.UNSUPPORTED_MAGIC, archives.GZIP_MAGIC)):
        return _("{file} is an archive, not Python source")
    if content.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        return _("{file} is a picture, not Python source")
    start = code.lstrip()
    if start.startswith("{\\rtf"):
        return _("{file} is rich text, not Python source")
    if start[:20].lower().startswith(("<!doctype html", "<html")):
        return _("{file} is a web page, not Python source")
    if _NOTEBOOK_KEY.match(start):
        return _(
            "{file} is a Jupyter notebook, not Python source. "
            "Hand it in with the ending .ipynb, or export it as a Python script"
        )
    if _SHELL_SESSION.match(start):
        return _(
            "{file} is a saved session of IDLE or another Python shell, not a program. "
            "Write the code in a new file, without the >>> prompts and the output"
        )
    if statements.has_markdown_fence(code):
        return _(
            "{file} has a Markdown code fence, such as ```python, which is not Python. "
            "Keep only the code between the fence's lines"
        )
    return ""
