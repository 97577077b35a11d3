"""Reads the commits and files of one untrusted git repository, within limits.

Only dulwich's object store and refs are used. The repository's configuration, hooks, attributes,
index and replacement refs are never opened, so nothing in them can run.
"""

import os
import posixpath
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from graphlib import TopologicalSorter
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

from dulwich.object_store import DiskObjectStore
from dulwich.objects import S_ISGITLINK, Blob, Commit, ObjectID, ShaFile, Tree
from dulwich.pack import DELTA_TYPES
from dulwich.refs import HEADREF, DiskRefsContainer
from msgspec import Struct

from grader.common.language import _
from grader.intake.archives import MAX_STUDENT_FILES
from grader.intake.entries import Entry, is_ignored

MAX_COMMITS = 20_000
MAX_OBJECT_BYTES = 64 << 20
MAX_READ_BYTES = 512 << 20  # all that is decompressed from one repository
_MAX_GIT_FILES = 200_000
_MAX_LINKS = 8  # in one chain of links
_MAX_PATH = 4096
_LEAST_COST = 1024  # in bytes, so that the limit also bounds the number of reads
_USED_NAMES = "HEAD", "packed-refs", "shallow", "refs", "objects"

_Object = TypeVar("_Object", bound=ShaFile)


class RepositoryError(Exception):
    """The repository is damaged or past a limit. The message continues "the repository ..."."""


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    """dulwich raises many types on damaged input. Turn each into a `RepositoryError`."""
    try:
        yield
    except RepositoryError:
        raise
    except Exception as error:
        raise RepositoryError(message) from error


class Revision(Struct, frozen=True):
    """One commit."""

    id: ObjectID
    tree: ObjectID
    parents: tuple[ObjectID, ...]
    time: datetime  # the committer's. An amended commit keeps its author time.
    author: bytes
    is_shallow: bool  # The clone lacks its parents.


class Repository:
    """The history of HEAD. Any method may raise `RepositoryError`."""

    def __init__(self, git_dir: Path) -> None:
        self.branch = ""  # such as "refs/heads/main"; "" for a detached HEAD
        self.head: Revision | None = None  # None if there are no commits
        self.commits: dict[ObjectID, Revision] = {}  # parents before their children
        self._git_dir = git_dir
        self._bytes_left = MAX_READ_BYTES
        self._trees: dict[ObjectID, Tree] = {}
        self._store = DiskObjectStore(git_dir / "objects", loose_object_size_limit=MAX_OBJECT_BYTES)

    def close(self) -> None:
        self._store.close()

    def load(self) -> None:
        """Read HEAD and its commits."""
        with _failing_as("is damaged"):
            _require_self_contained(self._git_dir)
            for pack in self._store.packs:
                read = partial(self._read_packed, pack.data.path, pack.data.get_object_at)
                pack.data.get_object_at = read  # type: ignore[method-assign]
            names, head = DiskRefsContainer(self._git_dir).follow(HEADREF)
            self.branch = os.fsdecode(names[-1]) if len(names) > 1 else ""
            if head:
                self._load_commits(head)
            elif not self.branch or any(self._store):
                raise RepositoryError("has no commit at its HEAD")

    def _load_commits(self, head: ObjectID) -> None:
        shallow_file = self._git_dir / "shallow"
        shallow = set(shallow_file.read_bytes().split() if shallow_file.exists() else ())
        found: dict[ObjectID, Revision] = {}
        pending = [head]
        while pending:
            if (sha := pending.pop()) in found:
                continue
            if len(found) >= MAX_COMMITS:
                raise RepositoryError(f"has more than {MAX_COMMITS:,} commits")
            commit = self._object(sha, Commit)
            parents = () if sha in shallow else tuple(commit.parents)
            time = datetime.fromtimestamp(commit.commit_time, UTC)
            if time.year >= 3000:  # The late policy's arithmetic would overflow.
                raise RepositoryError(f"has a commit from the year {time.year}")
            is_shallow = bool(commit.parents) and not parents
            found[sha] = Revision(sha, commit.tree, parents, time, commit.author, is_shallow)
            pending += parents
        order = TopologicalSorter({sha: each.parents for sha, each in found.items()})
        self.commits = {sha: found[sha] for sha in order.static_order()}
        self.head = found[head]

    def other_branches(self) -> dict[str, Revision]:
        """The last commit of each local or remote branch that HEAD lacks, without its parents."""
        with _failing_as("is damaged"):
            refs = DiskRefsContainer(self._git_dir).as_dict()
            tips = {}
            for ref, sha in sorted(refs.items()):
                if ref.startswith((b"refs/heads/", b"refs/remotes/")) and sha not in self.commits:
                    tip = self._object(sha, Commit)
                    time = datetime.fromtimestamp(tip.commit_time, UTC)
                    name = ref.decode(errors="replace").split("/", 2)[2]
                    tips[name] = Revision(sha, tip.tree, (), time, tip.author, True)
        return tips

    def parents(self, commit: Revision) -> list[Revision]:
        return [self.commits[sha] for sha in commit.parents]

    def ancestors(self, commit: Revision) -> list[Revision]:
        """The commit and all that came before it."""
        found = {commit.id}
        for each in reversed(self.commits.values()):
            if each.id in found:
                found.update(each.parents)
        return [each for each in self.commits.values() if each.id in found]

    def descendants(self, commit: Revision) -> set[ObjectID]:
        """The ids of the commit and of all that build on it."""
        found = {commit.id}
        for each in self.commits.values():
            if not found.isdisjoint(each.parents):
                found.add(each.id)
        return found

    def entries(self, commit: Revision) -> tuple[list[Entry], list[str]]:
        """The commit's files, and the paths of its submodules, which are never opened."""
        files: list[Entry] = []
        submodules = []
        count = 0
        pending: list[tuple[tuple[str, ...], ObjectID]] = [((), commit.tree)]
        while pending:
            folder, tree = pending.pop()
            for name, mode, sha in self._tree(tree).iteritems():
                parts = (*folder, os.fsdecode(name))
                path = "/".join(parts)
                count += 1
                if count > MAX_STUDENT_FILES:
                    raise RepositoryError(f"holds more than {MAX_STUDENT_FILES:,} files")
                if not name or b"/" in name or len(path) > _MAX_PATH:
                    raise RepositoryError("is damaged")
                if is_ignored(parts[-1]):  # This covers "." and ".." too.
                    continue
                if stat.S_ISDIR(mode):
                    pending.append((parts, sha))
                elif S_ISGITLINK(mode):
                    submodules.append(path)
                elif blob := self.blob_id(commit, path):
                    files.append(Entry(parts, opener=partial(self._open, blob)))
                else:
                    refusal = _("{file} is a link to a file outside the submission")
                    files.append(Entry(parts, opener=BytesIO, refusal=refusal))
        return files, submodules

    def blob_id(self, commit: Revision, path: str) -> ObjectID | None:
        """The id of the file at `path`, if there is one. Links are followed inside the commit."""
        for _link in range(_MAX_LINKS):
            mode, sha = stat.S_IFDIR, commit.tree
            for name in os.fsencode(path).split(b"/"):
                if not stat.S_ISDIR(mode) or name not in self._tree(sha):
                    return None
                mode, sha = self._tree(sha)[name]
            if not stat.S_ISLNK(mode):
                return sha if stat.S_ISREG(mode) else None
            target = self.content(sha)[:_MAX_PATH].decode(errors="replace")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None

    def content(self, blob: ObjectID) -> bytes:
        return self._object(blob, Blob).as_raw_string()

    def _open(self, blob: ObjectID) -> BytesIO:
        return BytesIO(self.content(blob))

    def _tree(self, sha: ObjectID) -> Tree:
        if sha not in self._trees:
            self._trees[sha] = self._object(sha, Tree)
        return self._trees[sha]

    def _object(self, sha: ObjectID, kind: type[_Object]) -> _Object:
        with _failing_as("is damaged, incomplete or too large"):
            number, content = self._store.get_raw(sha)
            # A parsed tree or commit takes several times its size in memory.
            self._charge(len(content), weight=1 if kind is Blob else 8)
            found = ShaFile.from_raw_string(number, content)
        if not isinstance(found, kind) or found.id != sha:
            raise RepositoryError("is damaged")
        return found

    def _read_packed(self, pack: str | os.PathLike[str], read: Any, offset: int) -> Any:
        """Check a packed object's declared size first, since dulwich unpacks one of any size."""
        with open(pack, "rb") as file:
            file.seek(offset)
            header = _varint(file.read(10))
        self._charge(header >> 7 << 4 | header & 0xF)  # Bits 4 to 6 are the type.
        number, unpacked = read(offset)
        if number in DELTA_TYPES:  # A delta starts with its base's size, and then its result's.
            start = b"".join(unpacked[1])[:20]
            self._charge(_varint(start[len(_continued(start)) + 1 :]))
        return number, unpacked

    def _charge(self, size: int, weight: int = 1) -> None:
        if size > MAX_OBJECT_BYTES:
            raise RepositoryError(f"holds a file of more than {MAX_OBJECT_BYTES >> 20} MB")
        self._bytes_left -= max(size * weight, _LEAST_COST)
        if self._bytes_left < 0:
            raise RepositoryError("is too large")


def _continued(data: bytes) -> bytes:
    """The bytes of a variable-length integer, apart from its last."""
    return data[: next((place for place, byte in enumerate(data) if byte < 0x80), len(data))]


def _varint(data: bytes) -> int:
    used = data[: len(_continued(data)) + 1]
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(used))


def _require_self_contained(git_dir: Path) -> None:
    """Refuse whatever would make dulwich read outside `git_dir`, or block on a pipe."""
    if git_dir.is_symlink() or not git_dir.is_dir():
        raise RepositoryError("is kept outside its folder: .git is a link or a file")
    if os.path.lexists(git_dir / "objects/info/alternates"):
        raise RepositoryError("borrows objects from another. Clone it without --reference")
    pending: list[Path] = [git_dir / name for name in _USED_NAMES]
    for count, path in enumerate(pending):  # The list grows as folders are found.
        if count > _MAX_GIT_FILES:
            raise RepositoryError("is too large")
        with suppress(FileNotFoundError):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                pending += path.iterdir()
            elif not stat.S_ISREG(status.st_mode):
                raise RepositoryError("has a link or a special file in .git")
            elif status.st_size > MAX_OBJECT_BYTES and path.suffix != ".pack":
                raise RepositoryError("is too large")


class FileHistory:
    """How some files changed in a repository."""

    def __init__(self, repository: Repository, paths: Iterable[str]) -> None:
        self._repository = repository
        self._paths = sorted(paths)

    def _state(self, commit: Revision) -> list[ObjectID | None]:
        """With no paths, every file counts."""
        return [self._repository.blob_id(commit, path) for path in self._paths] or [commit.tree]

    def _unchanged_parent(self, commit: Revision) -> Revision | None:
        state = self._state(commit)
        return next((p for p in self._repository.parents(commit) if self._state(p) == state), None)

    def is_change(self, commit: Revision) -> bool:
        """A merge is a change only if the files differ from those of every parent."""
        return any(self._state(commit)) and not self._unchanged_parent(commit)

    def last_change(self, commit: Revision) -> Revision:
        """The commit that `git log -1 COMMIT -- PATHS` shows."""
        while parent := self._unchanged_parent(commit):
            commit = parent
        return commit
