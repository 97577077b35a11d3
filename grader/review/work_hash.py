"""The hash that identifies a version of a student's code.

Results folders store it, and the release codes in overrides.toml are made from it. So it must stay
the same from one release to the next.
"""

import json
import re
import textwrap

from grader.common import text
from grader.intake.notebooks import all_cells
from grader.model.listing import Listing
from grader.model.results import ExerciseResult, SubmissionResult
from grader.model.submission import Work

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


def work_hash(result: SubmissionResult) -> str:
    """Changes when the student's code does. A notebook's outputs and text cells don't count."""
    modules = [sorted(each.modules.items()) for each in result.exercises if each.modules]
    return text.digest("\n".join(map(hashed_source, result.exercises)), *modules)


def marked_version(result: SubmissionResult, code_hash: str, data_hash: str) -> str:
    """Identifies what a marker reads: a notebook's text cells count too, but not its outputs.

    It is the same in every marker's results folder.
    """
    notebooks = [written_cells(each.notebook) for each in result.exercises if each.notebook]
    written = [[(source.strip(), files) for source, files in cells] for cells in notebooks]
    filled = [[cell for cell in cells if any(cell)] for cells in written]
    return text.digest(code_hash, data_hash, filled)[:10]


def written_cells(notebook: str) -> list[tuple[str, str]]:
    """Each cell's source, and a hash of the pictures that are attached to it, or ""."""
    cells = []
    for cell in all_cells(json.loads(notebook)):
        source, attached = cell.get("input", cell.get("source")), cell.get("attachments")
        source = "".join(map(str, source)) if isinstance(source, list | str) else ""
        files = text.digest(json.dumps(attached, sort_keys=True)) if attached else ""
        cells.append((text.unix_newlines(source), files))
    return cells


def hashed_source(work: ExerciseResult | Work) -> str:
    """The main file as it is hashed. A notebook's has IPython's own syntax in comments.

    This form is never run. If a release wrote a rare line differently, the work counts as changed.
    """
    if not work.notebook:
        return work.source
    cells = Listing(work.source, cells=work.cells).code_cells
    return "".join(_hashed_cell(cell.source) for cell in cells)


def _hashed_cell(code: str) -> str:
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
