"""The form of a notebook's code that is hashed to identify a version of the work.

Results folders store that hash, and the release codes in overrides.toml are made from it, so the
form must stay as it is. It has the code cells only, with IPython's own syntax in comments. It is
never run. If a release wrote a rare line differently, the grade is held as for changed work.
"""

import json
import re
import textwrap

from grader.common import text

_PYTHON_CELL_MAGICS = "%%time", "%%capture", "%%prun"
_IPYTHON_LINE = re.compile(
    r"""^(?P<indent>[ \t]*+)
    (?: (?P<target>[\w.]++(?:,[ ]*[\w.]++)*[ ]*=[ ]*)?
        (?: %time[ ]+(?P<timed>\S.*) | (?:%%?[a-zA-Z]|![^=\n])(?:.*\\\n)*.* )
      | \?.* | [\w.*]++\?\??[ \t]*$
      | (?:pip|conda)[ ]+install[ ].*
      | from[ ]+IPython\.display[ ]+import(?:[ ,]+(?:display|clear_output))+[ \t]*(?:\#.*)?$
    )""",
    re.VERBOSE | re.MULTILINE,
)


def hashed_code(notebook: str) -> str:
    cells = [cell for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "code"]
    return "".join(_hashed_cell("".join(cell["source"])) for cell in cells)


def _hashed_cell(source: str) -> str:
    code = text.unix_newlines(source).removesuffix("\n") + "\n"
    if code.lstrip().startswith("%%") and code.split(maxsplit=1)[0] not in _PYTHON_CELL_MAGICS:
        return _commented(code)
    if code.startswith((" ", "\t")):
        code = textwrap.dedent(code)
    return _IPYTHON_LINE.sub(_hashed_line, code)


def _hashed_line(line: re.Match[str]) -> str:
    indent, target = line["indent"], line["target"] or ""
    if line["timed"]:
        return indent + target + line["timed"]
    if target:
        return f"{indent}{target}None  {_commented(line[0])}"
    return f"{indent}pass  {_commented(line[0])}" if indent else _commented(line[0])


def _commented(lines: str) -> str:
    return re.sub(r"(?m)^(?=.)", "# ", lines)
