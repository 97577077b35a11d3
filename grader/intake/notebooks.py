"""Turns a Jupyter notebook into plain Python, for `sources.read`.

The code cells are joined. What only IPython understands becomes a comment, and every line stays
in its place, so that a line of the result can be traced back to its cell.
"""

import json
import re
import textwrap

from grader.common import text

# These cell magics run the rest of the cell as ordinary Python.
_RUNS_ITS_CELL = "%%time", "%%capture", "%%prun"
_IPYTHON_LINE = re.compile(
    r"""(?P<indent>[ \t]*+)
    (?: (?P<target>[\w.]++(?:,[ ]*[\w.]++)*[ ]*=[ ]*)?
        (?: %time[ ]+(?P<timed>\S.*)      # %time total = f()
          | [%!](?:.*\\\n)*.*             # %matplotlib inline, !ls, names = !ls
        )
      | \?.* | [\w.*]++\?\??[ \t]*$       # ?len, len?
      | (?:pip|conda)[ ]+install[ ].*     # IPython takes these without the %
      | from[ ]+IPython\.display[ ]+import  # the sandbox has its own display and clear_output
        (?:[ ,]+(?:display|clear_output))+[ \t]*(?:\#.*)?$
    )""",
    re.VERBOSE | re.MULTILINE,
)
# All that decides where a statement ends. `tokenize` can't be used, because it stops at a magic.
_TOKEN = re.compile(
    r"""(?P<quotes>'{3}|"{3})(?:\\.|[^\\])*?(?:(?P=quotes)|\\?\Z)
    | (?P<quote>['"])(?:\\.|[^\\\n])*?(?:(?P=quote)|(?=\n)|\\?\Z)
    | \#[^\n]* | \\\n
    | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<newline>\n)""",
    re.VERBOSE | re.DOTALL,
)


class NotANotebookError(Exception):
    """The file is damaged, or is not in notebook format 4."""


def code_of(notebook: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The joined code, and each code cell's number and first line. Text cells are counted too."""
    pieces = []
    cells = []
    line = 1
    for number, source in _code_cells(notebook):
        code = _plain_python(text.unix_newlines(source).removesuffix("\n") + "\n")
        pieces.append(code)
        cells.append((number, line))
        line += code.count("\n")
    return "".join(pieces), tuple(cells)


def _code_cells(notebook: str) -> list[tuple[int, str]]:
    found = []
    try:
        for number, cell in enumerate(json.loads(notebook)["cells"], start=1):
            if cell["cell_type"] not in ("code", "markdown", "raw"):
                raise NotANotebookError
            if cell["cell_type"] == "code":
                source = "".join(cell["source"])  # A list of lines, or one string.
                # JSON can spell half of a surrogate pair, which UTF-8 can't hold.
                found.append((number, source.encode(errors="replace").decode()))
    except (ValueError, LookupError, TypeError, RecursionError):
        raise NotANotebookError from None
    return found


def _plain_python(cell: str) -> str:
    words = cell.split(maxsplit=1)
    if words and words[0].startswith("%%") and words[0] not in _RUNS_ITS_CELL:
        return _commented(cell)
    cell = textwrap.dedent(cell) if cell.startswith((" ", "\t")) else cell  # As IPython does.
    pieces = []
    position = 0
    while position < len(cell):
        special = _IPYTHON_LINE.match(cell, position)
        if special:
            pieces.append(_replacement(special) + "\n")
            position = special.end() + 1
        else:
            end = _end_of_statement(cell, position)
            pieces.append(cell[position:end])
            position = end
    return "".join(pieces)


def _replacement(line: re.Match[str]) -> str:
    indent = line["indent"]
    target = line["target"] or ""
    if line["timed"]:
        return indent + target + line["timed"]
    if target:
        return f"{indent}{target}None  {_commented(line[0])}"
    if indent:
        return f"{indent}pass  {_commented(line[0])}"  # It may be all that its block holds.
    return _commented(line[0])


def _commented(lines: str) -> str:
    return re.sub(r"(?m)^(?=.)", "# ", lines)


def _end_of_statement(cell: str, start: int) -> int:
    """Where the next statement starts. Inside brackets and strings, a `%` is not a magic."""
    depth = 0
    for token in _TOKEN.finditer(cell, start):
        if token["open"]:
            depth += 1
        elif token["close"]:
            depth -= 1
        elif token["newline"] and depth <= 0:
            return token.end()
    return len(cell)
