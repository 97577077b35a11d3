"""Builds the `Submission` of a student whose folder is a git clone, with its hand-in time.

The time is that of the last commit that changed a graded file, or of the push that brought it.
Where the history allows another time too, that is a `TimeDoubt`. `review.lateness` holds the grade
if the two times cost different penalties.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from dulwich.objects import ObjectID
from msgspec import Struct, field
from msgspec.structs import replace

from grader.common import text
from grader.common.language import _
from grader.intake.choosing import choose, choose_with_entries
from grader.intake.entries import Entry, RefusedError
from grader.intake.git import MAX_OBJECT_BYTES, FileHistory, Repository, RepositoryError, Revision
from grader.intake.pushes import Push
from grader.intake.students import Student
from grader.intake.wanted import WantedFile
from grader.model.results import Commit
from grader.model.submission import Submission, TimeDoubt, Work

_LONG_AGO = datetime(1971, 1, 1, tzinfo=UTC)
_CLOCK_ERROR = timedelta(minutes=10)  # how far a student's clock may be ahead of the server's


class Clones(Struct):
    """Reads the clones of one class. Call `read` for each student, and then `finish`."""

    exercises: list[WantedFile]
    deadline: Callable[[str], datetime] | None
    at_deadline: bool
    pushes: dict[str, list[Push]] | None
    all_expected: bool  # Every student should have a clone.
    # In how many repositories each author has commits, and the late students' graded commits.
    authors: Counter[bytes] = field(default_factory=Counter)
    changes: dict[str, list[Revision]] = {}

    def read(self, student: Student) -> Submission:
        if not student.git_dir:
            return self._read_plain(student)
        deadline = self.deadline(student.id) if self.deadline else None
        pushes = None if self.pushes is None else self.pushes[student.id]
        try:
            with closing(Repository(student.git_dir)) as repository:
                repository.load()
                clone = _Clone(student, self.exercises, repository, deadline, pushes)
                submission = clone.at_deadline() if self.at_deadline else clone.as_checked_out()
        except RepositoryError as error:
            return replace(choose(student, self.exercises), holds=(f"the repository {error}",))
        self.authors.update({commit.author for commit in repository.commits.values()})
        self.changes[student.id] = clone.changes
        return submission

    def _read_plain(self, student: Student) -> Submission:
        """Work that is no clone, or is one inside an archive or a further folder."""
        submission = choose(student, self.exercises)
        if not any(entry.is_file for entry in student.entries):
            return submission
        reason = "this is not an unpacked clone in a folder of its own, so it has no commit time"
        if self.at_deadline:
            return replace(submission, holds=(reason,))
        is_expected = self.all_expected or any(entry.has_git for entry in student.entries)
        if is_expected and not student.origin.platform:
            return replace(submission, unclear_time=reason)
        return submission

    def finish(self, submission: Submission) -> Submission:
        """Doubt a time that may be the teacher's: an author in several repositories is staff."""
        changes = self.changes.get(submission.id, [])
        edits = [commit for commit in changes if len(commit.parents) < 2]
        own = [commit.time for commit in edits if self.authors[commit.author] == 1]
        staff = [
            commit.time for commit in edits if self.authors[commit.author] > 1 and commit.parents
        ]
        if not own or not staff:
            return submission
        is_merge = len(changes[-1].parents) > 1  # It may only have merged the teacher's change.
        if max(staff) <= max(own) and not is_merge:
            return submission
        reason = "the last change may come from someone who commits to other repositories too"
        doubts = (*submission.time_doubts, TimeDoubt(max(own), reason))
        return replace(submission, time_doubts=doubts)


class _Clone(Struct):
    """One student's repository, while it is open."""

    student: Student
    exercises: list[WantedFile]
    repository: Repository
    deadline: datetime | None
    pushes: Sequence[Push] | None  # None if the course has no file of them
    other_pushes: Sequence[Push] = ()  # those to other branches
    is_snapshot: bool = False  # Only what was there at the deadline counts.
    holds: list[str] = []
    doubts: list[TimeDoubt] = []
    changes: list[Revision] = []  # if the work is late, the commits that changed a graded file

    def __post_init__(self) -> None:
        branch = self.repository.branch.removeprefix("refs/heads/")
        if self.pushes and branch:
            self.other_pushes = [push for push in self.pushes if push.branch not in ("", branch)]
            self.pushes = [push for push in self.pushes if push.branch in ("", branch)]

    def as_checked_out(self) -> Submission:
        """The files on disk, with the time of HEAD's history if they are committed."""
        head = self.repository.head
        last = self.pushes[-1] if self.pushes else None
        if last and last.commit and not self._pushed(last):
            self.holds.append(
                f"the clone lacks the last push, of {last.commit[:7]}. Run `git pull` in it"
            )
        if head and self.student.git_dir == self.student.folder:  # A bare clone has no such files.
            return self._timed(*self._choose_in(head), head)
        submission, used = choose_with_entries(self.student, self.exercises)
        graded = _outermost(used, self.student.entries)
        if head and not all(work.file for work in submission.work):
            committed = self._choose_in(head)[0].work
            if any(a.file and not b.file for a, b in zip(committed, submission.work, strict=True)):
                self.holds.append("a committed file is missing from the clone's folder")
        uncommitted = [entry.path for entry in graded if not self._is_committed(entry)]
        if uncommitted or not head:
            reason = uncommitted and f"{text.listing(uncommitted, 3)} is not as it was committed"
            return replace(submission, unclear_time=reason or "", holds=tuple(self.holds))
        return self._timed(submission, [entry.path for entry in graded], head)

    def at_deadline(self) -> Submission:
        """The files of the last commit that was on time."""
        assert self.deadline
        self.is_snapshot = True
        commit = self._commit_at(self.deadline)
        if commit:
            submission, paths = self._choose_in(commit)
            if commit != self.repository.head:
                note = _("graded as it was at the deadline, without the later commits")
                submission = replace(submission, notes=(note, *submission.notes))
        else:
            note = _("nothing was handed in by the deadline")
            submission = choose(replace(self.student, entries=[], picked=()), self.exercises)
            paths = []
            submission = replace(submission, notes=(note, *submission.notes), doubts=(note,))
        self._hold_for_other_commits(commit, paths, self.deadline)
        if commit:
            return self._timed(submission, paths, commit)
        return replace(submission, holds=tuple(self.holds))

    def _commit_at(self, moment: datetime) -> Revision | None:
        """What the branch held at that moment. Adds a hold if the pushes can't tell."""
        repository = self.repository
        if self.pushes is None or not repository.head:
            return self._commit_dated_by(moment)
        on_time = [push for push in self.pushes if push.time <= moment]
        if self.pushes and all(push.commit for push in self.pushes):
            commit = self._pushed(on_time[-1]) if on_time else None
            if commit or not on_time:
                return commit
            self.holds.append(
                f"the last push before the deadline, of {on_time[-1].commit[:7]}, is not in the "
                "clone's history. It may have been overwritten by a forced push"
            )
        elif self.pushes and on_time == self.pushes:
            return repository.head
        else:
            self.holds.append("--push-times doesn't say which commit was there at the deadline")
        return self._commit_dated_by(moment)

    def _commit_dated_by(self, moment: datetime) -> Revision | None:
        """The branch's own last commit that neither is later than `moment` nor builds on one."""
        later: set[bytes] = set()
        for each in self.repository.commits.values():
            if each.time > moment or not later.isdisjoint(each.parents):
                later.add(each.id)
        commit = self.repository.head
        while commit and commit.id in later:
            commit = next(iter(self.repository.parents(commit)), None)
        return commit

    def _hold_for_other_commits(
        self, commit: Revision | None, paths: list[str], deadline: datetime
    ) -> None:
        """Hold if work that is dated on time was left out, or may be missing from the clone."""
        repository = self.repository
        included = {each.id for each in repository.ancestors(commit)} if commit else set()
        history = FileHistory(repository, paths)
        on_time = {each.id for each in repository.commits.values() if each.time <= deadline}
        if self.pushes is not None:
            pushed = (self._pushed(push) for push in self.other_pushes if push.time <= deadline)
            on_time = {each.id for tip in pushed if tip for each in repository.ancestors(tip)}
        for other in reversed(repository.commits.values()):
            if other.id in included:
                continue
            if other.is_shallow and not commit:
                self.holds.append(
                    "the clone is too shallow to reach the deadline. Clone it in full"
                )
                return
            if other.id in on_time and history.is_change(other):
                self.holds.append(
                    f"commit {other.id[:7].decode()} is dated before the deadline, but it was "
                    "merged after it or builds on a later commit, so it was not graded"
                )
                return

    def _choose_in(self, commit: Revision) -> tuple[Submission, list[str]]:
        """The submission in a commit, and the paths of its graded files."""
        entries, submodules = self.repository.entries(commit)
        submission, used = choose_with_entries(
            replace(self.student, entries=entries), self.exercises
        )
        if submodules and not all(work.file for work in submission.work):
            self.holds.append(f"the work may be in the submodule {text.listing(submodules, 3)}")
        return submission, [entry.path for entry in _outermost(used, entries)]

    def _is_committed(self, entry: Entry) -> bool:
        """Whether the file on disk is HEAD's. A checkout may have changed its line endings."""
        head = self.repository.head
        blob = self.repository.blob_id(head, entry.path) if head else None
        try:
            on_disk = entry.read(MAX_OBJECT_BYTES).splitlines()
        except (RefusedError, OSError):
            return True  # It is not graded, and `choose` has said why.
        return blob is not None and self.repository.content(blob).splitlines() == on_disk

    def _timed(self, submission: Submission, paths: list[str], graded: Revision) -> Submission:
        """Add the commit and the hand-in time. `graded` is the commit that has the files."""
        repository = self.repository
        history = FileHistory(repository, [*paths, *self._deleted(paths, graded)])
        change = history.last_change(graded)
        time = self._commit_time(change) if self.pushes is None else self._push_time(change)
        if time and self.deadline:
            if time > self.deadline:
                self.changes = list(filter(history.is_change, repository.ancestors(change)))
            works = [
                self._without_late_data(w, max(time, self.deadline), graded)
                for w in submission.work
            ]
            submission = replace(submission, work=tuple(works))
        detached = () if repository.branch else ("the clone's HEAD is detached from its branch",)
        source = "commit" if self.pushes is None else "push"
        return replace(
            submission,
            commit=Commit(change.id.decode(), time, source),
            handed_in=time,
            unclear_time="" if time else "--push-times has no push of the graded commit",
            time_doubts=tuple(self.doubts),
            doubts=submission.doubts + detached + self._newer_branches(paths, change),
            holds=tuple(self.holds),
        )

    def _deleted(self, paths: list[str], graded: Revision) -> set[str]:
        """The files that were graded earlier and are gone. Deleting one changes the work."""
        if not paths:
            return set()
        repository = self.repository
        earlier = [FileHistory(repository, paths).last_change(graded)]
        if self.deadline and graded == repository.head:
            earlier += filter(None, [self._known_commit_at(self.deadline)])
        used = []
        for commit in set(earlier) - {graded}:
            entries = repository.entries(commit)[0]
            student = replace(self.student, entries=entries)
            used += _outermost(choose_with_entries(student, self.exercises)[1], entries)
        return {entry.path for entry in used if not repository.blob_id(graded, entry.path)}

    def _newer_branches(self, paths: list[str], change: Revision) -> tuple[str, ...]:
        """A doubt if a newer branch has a version of a graded file that this one never had."""
        repository = self.repository
        for name, tip in repository.other_branches().items():
            if tip.time < change.time:
                continue
            for path in paths or self._choose_in(tip)[1]:
                blob = repository.blob_id(tip, path)
                known = (repository.blob_id(each, path) for each in repository.commits.values())
                if blob and blob not in known:
                    return (f"the branch {text.shorten(name, 60)} has a newer {path}",)
        return ()

    def _known_commit_at(self, moment: datetime) -> Revision | None:
        """The last commit in the clone that was pushed by `moment`, or else dated by it."""
        pushed = [self._pushed(push) for push in self.pushes or () if push.time <= moment]
        return next(filter(None, reversed(pushed)), None) or self._commit_dated_by(moment)

    def _commit_time(self, change: Revision) -> datetime:
        latest = max(each.time for each in self.repository.ancestors(change))
        if latest > change.time:
            self.doubts.append(TimeDoubt(latest, "the commit builds on one with a later time"))
        if change.time > datetime.now(UTC) + _CLOCK_ERROR:
            self.doubts.append(TimeDoubt(_LONG_AGO, "the commit's time is in the future"))
        if change.is_shallow:
            reason = "the clone is shallow, so the work may be older than its first commit"
            self.doubts.append(TimeDoubt(_LONG_AGO, reason))
        return change.time

    def _push_time(self, change: Revision) -> datetime | None:
        if not self.pushes:
            return None
        if not all(push.commit for push in self.pushes):
            last = self.pushes[-1].time
            if change.time > last + _CLOCK_ERROR:
                self.doubts.append(
                    TimeDoubt(change.time, "the commit is dated after the last push")
                )
            elif change != self.repository.head or change.is_shallow:
                reason = "the last push may have changed no graded file"
                self.doubts.append(TimeDoubt(min(change.time, last), reason))
            return last
        with_change = self.repository.descendants(change)
        for push in self.pushes:
            commit = self._pushed(push)
            if commit and commit.id in with_change:
                self._doubt_other_branches(with_change, push.time)
                self._doubt_forced_pushes(with_change, push.time)
                return push.time
            # A push that the clone lacks may have had the same files, unless a known one follows.
            reason = "an earlier push is not in the clone's history, and may have had the same work"
            self.doubts = [] if commit else [*self.doubts, TimeDoubt(push.time, reason)]
        return None

    def _doubt_forced_pushes(self, with_change: Collection[bytes], first: datetime) -> None:
        """After its `first` push, the work may have been replaced and then brought back."""
        pushes = [push for push in self.pushes or () if push.time >= first]
        if self.deadline and self.is_snapshot:
            pushes = [push for push in pushes if push.time <= self.deadline]
        commits = [(push, self._pushed(push)) for push in pushes]
        for (_push, before), (push, after) in pairwise(commits):
            if after and not (before and before.id in with_change and after.id in with_change):
                reason = "a forced push went back to earlier work"
                self.doubts.append(TimeDoubt(push.time, reason))

    def _doubt_other_branches(self, with_change: Collection[bytes], time: datetime) -> None:
        """The branch may have been renamed, or the course may accept work on any branch."""
        for push in self.other_pushes:
            commit = self._pushed(push)
            if push.time < time and commit and commit.id in with_change:
                branch = text.shorten(push.branch, 60)
                reason = f"the work was pushed earlier to the branch {branch}"
                self.doubts.append(TimeDoubt(push.time, reason))

    def _pushed(self, push: Push) -> Revision | None:
        start, commits = ObjectID(push.commit.encode()), self.repository.commits
        abbreviated = (commit for sha, commit in commits.items() if sha.startswith(start))
        return commits.get(start) or next(abbreviated, None)

    def _without_late_data(self, work: Work, moment: datetime, graded: Revision) -> Work:
        """Undo the changes to data files since `moment`, which the hand-in time doesn't count."""
        if not work.data_files or graded != self.repository.head:
            return work
        then = self._known_commit_at(moment)
        if not then or then == graded:
            return work
        files = dict(work.data_files)
        code = "\n".join([work.source, *work.modules.values()])
        for name in work.data_files:
            if posixpath.basename(name) in code:  # It is a graded file, so its time has counted.
                continue
            path = posixpath.normpath(posixpath.join(posixpath.dirname(work.file), name))
            old = self.repository.blob_id(then, path)
            if old != self.repository.blob_id(graded, path):
                del files[name]
                files |= {name: self.repository.content(old)} if old else {}
        return replace(work, data_files=files)


def _outermost(used: list[Entry], entries: list[Entry]) -> list[Entry]:
    """The repository's files that were used. For a file in an archive, that is the archive."""
    paths = {entry.parts[:end] for entry in used for end in range(1, len(entry.parts) + 1)}
    return [entry for entry in entries if entry.is_file and entry.parts in paths]
