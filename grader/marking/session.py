"""The server's state: the class as it is now, its order for marking, and the students' aliases."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from grader.api.marking import MarkingSession
from grader.common import text
from grader.common.errors import UsageError
from grader.marking import anonymous, commands
from grader.model.results import SubmissionResult
from grader.report.html import page_name
from grader.similar.structure import by_structure


class Session:
    """Requests come in on several threads. Use it only inside `up_to_date`."""

    def __init__(self, folder: Path, marker: str, grade_options: Sequence[str] = ()) -> None:
        self.folder = folder
        self.marker = marker
        self.marks = MarkingSession(folder, marker)
        self.hidden = False  # whether names are hidden
        self.exported: set[str] = set()  # the files that may be downloaded
        self._grade_options = grade_options  # for regrades
        self._lock = Lock()
        self._grading = Lock()
        self._index()

    @contextmanager
    def up_to_date(self) -> Iterator[None]:
        """Take the lock, and pick up other markers' files and a regrade that has finished."""
        with self._lock:
            self.marks.refresh()
            if self.marks.config is not self._indexed_config:  # The class has been graded again.
                self._index()
            yield

    def write_reports(self) -> None:
        """Put every mark into results.json, grades.csv and the static pages."""
        with self._grading, self.up_to_date():
            is_done = self.marks.is_published or self.marks.publish()
        if not is_done:  # Another marker has chosen a file, or a grading was interrupted.
            self.regrade()

    def regrade(self) -> None:
        """Call it outside `up_to_date`, so that pages are served meanwhile."""
        with self._grading:
            source = Path(self.marks.grade_arguments[1])
            if not source.exists():
                raise UsageError(f"this needs a regrade, but the submissions are not at {source}")
            commands.run("grade", *self.marks.grade_arguments, *self._grade_options)

    def student(self, shown_id: str) -> str:
        """The id of the student whom a page names. It may be from before names were hidden."""
        if shown_id not in self._by_shown_id:
            raise UsageError(f"there is no student {shown_id!r}. Reload the page")
        return self._by_shown_id[shown_id]

    def student_at(self, page: str) -> str | None:
        return self._by_page.get(page)

    def shown_id(self, student: str) -> str:
        return self._aliases[student] if self.hidden else student

    def shown(self, result: SubmissionResult) -> SubmissionResult:
        return anonymous.anonymize(result, self._aliases[result.id]) if self.hidden else result

    def read_file(self, *parts: str) -> bytes | None:
        """A file of the results folder. None if it is missing, or a link leads out of its place."""
        path = self.folder.joinpath(*parts)
        if not os.path.isfile(path) or path.resolve().parent != self.folder.joinpath(*parts[:-1]):
            return None
        return path.read_bytes()

    def _index(self) -> None:
        results = self.marks.results
        self._indexed_config = self.marks.config
        self._aliases = anonymous.aliases(results)
        self._by_shown_id = {alias: student for student, alias in self._aliases.items()}
        self._by_shown_id |= {student: student for student in results}
        self._by_page = {page_name(shown): student for shown, student in self._by_shown_id.items()}
        self._by_shown_id |= {text.printable(student): student for student in results}

        # Members go by alias, since the alphabet would hint at hidden names.
        self.groups = [sorted(each, key=self._aliases.__getitem__) for each in self._find_groups()]
        self.order = [student for group in self.groups for student in group]
        self.group_of = {student: group for group in self.groups for student in group}

    def _find_groups(self) -> Iterator[Sequence[str]]:
        """Notebooks' outputs and pasted pictures are slow to read, so they only split a group."""
        for group in by_structure(self.marks.results.values()):
            if len(group.students) == 1:
                yield group.students
            else:
                for part in by_structure(map(self.marks.whole, group.students)):
                    yield part.students
