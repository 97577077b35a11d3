"""The files that one student submitted for each exercise, as `grader.intake` found them."""

from collections.abc import Mapping
from datetime import datetime
from difflib import SequenceMatcher

from msgspec import Struct, field
from msgspec.structs import replace

from grader.common import spool
from grader.model.results import Commit, Origin


class Work(Struct, frozen=True):
    """What a student handed in for one exercise."""

    file: str = ""  # the chosen file, as the student named it
    source: str = ""
    # The student's modules that `source` imports, by their path from the chosen file's folder.
    modules: Mapping[str, str] = {}
    # Of a notebook: each code cell's number among all the cells, and its first line in `source`.
    # In a script that was exported from a notebook, every cell has the number 0.
    cells: tuple[tuple[int, int], ...] = ()
    problem: str = ""  # why there is nothing to grade
    unreadable: bool = False  # the problem is this machine's, not the student's
    # Data files, by their path from the chosen file's folder.
    data_files: Mapping[str, bytes] = {}
    notebook: str = ""  # the .ipynb file's JSON, which need not have its outputs
    notebook_key: str = ""  # The whole file is in `spool` under this key, as it may be large.

    def whole_notebook(self) -> str:
        """The text of the .ipynb file as it was handed in, or "" for any other work."""
        return spool.load(self.notebook_key) or self.notebook

    def edited(self, source: str) -> "Work":
        """The work with a changed source. A notebook's cells move with their lines."""
        if not self.cells:
            return replace(self, source=source)
        moved: dict[int, int] = {}  # the new index of each old line
        matcher = SequenceMatcher(None, self.source.split("\n"), source.split("\n"), autojunk=False)
        for _change, start, end, new_start, new_end in matcher.get_opcodes():
            moved |= {old: min(new_start + old - start, new_end) for old in range(start, end)}
        cells = [(number, moved[line - 1] + 1 if line > 1 else 1) for number, line in self.cells]
        return replace(self, source=source, cells=tuple(cells))


class TimeDoubt(Struct, frozen=True):
    """Another time at which the work may have been handed in."""

    time: datetime
    reason: str


class Submission(Struct, frozen=True):
    """One student's submission. `work` has an item for each exercise, in the assignment's order."""

    id: str
    name: str = ""
    work: tuple[Work, ...] = ()
    origin: Origin = field(default_factory=Origin)
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # warnings that list it under "Needs a look" in the report
    unsure: tuple[str, ...] = ()  # the `doubts` that hold the grade for review if it lost points
    handed_in: datetime | None = None  # with no time zone, if the download names none
    marked_late: bool = False  # the LMS says that it was late, though perhaps not by how much
    is_draft: bool = False  # the LMS says that it was never handed in
    has_extension: bool = False  # the LMS shows a deadline of this student's own
    extended_to: datetime | None = None  # that deadline, if it can be read
    unclear_time: str = ""  # the LMS's hand-in time and why it can't be read
    time_doubts: tuple[TimeDoubt, ...] = ()
    commit: Commit | None = None  # of a clone: the last one that changed a graded file
    holds: tuple[str, ...] = ()  # why the files may be the wrong ones, whatever they score
