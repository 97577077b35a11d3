"""Manages the working folder of a guest (the sandboxed process). Its contents are untrusted."""

import errno
import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path

MAX_FILE_BYTES = 32 << 20
MAX_TOTAL_BYTES = 64 << 20
MAX_FILES = 200


class NoFile(Enum):
    """Why an output can't be read."""

    MISSING = "missing"
    IRREGULAR = "irregular"  # a link, a pipe or the like
    TOO_LARGE = "too large"


Content = bytes | list[str] | NoFile  # of a file; or the paths in a folder


def create() -> Path:
    return Path(tempfile.mkdtemp(prefix="grader-")).resolve()


def populate(folder: Path, inputs: Mapping[str, bytes], outputs: Sequence[str]) -> None:
    """Copy a case's inputs in, and make the folders that its outputs are to be written to."""
    for name in *inputs, *outputs:
        if "/" in name:
            (folder / name.rpartition("/")[0]).mkdir(parents=True, exist_ok=True)
    for name, content in inputs.items():
        if not name.endswith("/"):
            with open(os.path.join(folder, name), "wb") as file:
                file.write(content)
    if sys.platform != "win32" and (inputs or outputs):
        owner = folder.stat().st_uid
        if os.geteuid() == 0 and owner != 0:  # The guest runs as an unprivileged user.
            for name in list_folder(folder):
                os.chown(folder / name.rstrip("/"), owner, owner, follow_symlinks=False)


def without_clashes(files: Mapping[str, bytes], taken: Iterable[str]) -> dict[str, bytes]:
    """The student's files that don't replace a `taken` path, lie under one, or block its folder.

    Letter case is ignored, as some file systems ignore it. Of two files that clash with each
    other, the first is kept.
    """
    paths = {path.casefold().rstrip("/") for path in taken}
    folders = {folder for path in paths for folder in _parents(path)}
    kept = {}
    for name, content in files.items():
        path = name.casefold()
        if path not in paths and path not in folders and paths.isdisjoint(_parents(path)):
            kept[name] = content
            paths.add(path)
            folders.update(_parents(path))
    return kept


def _parents(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def change(folder: Path, what: str, path: str, value: object) -> int:
    """Set the "mode", "times" or "place" of something in a guest's folder. Returns 0 or an errno.

    Only a guest under seccomp may ask. It can't make links, so it can't swap a path for one.
    """
    try:
        target = Path(os.path.realpath(path))
        if folder not in target.parents:
            return errno.EPERM
        match what, value:
            case "mode", int(mode):
                os.chmod(target, mode & 0o777)
            case "times", [int(accessed), int(modified)]:
                os.utime(target, ns=(accessed, modified))
            case "times", []:
                os.utime(target)
            case "place", str(destination):
                if folder not in Path(os.path.realpath(destination)).parents:
                    return errno.EPERM
                os.replace(target, os.path.realpath(destination))
            case _:
                return errno.EINVAL
    except OSError as error:
        return error.errno or errno.EINVAL
    except (ValueError, OverflowError):
        return errno.EINVAL
    return 0


def is_overfull(folder: Path, inputs: Mapping[str, bytes]) -> bool:
    """Whether the folder exceeds its quota of files or bytes, not counting the inputs."""
    files = MAX_FILES + len(inputs)
    size = MAX_TOTAL_BYTES + sum(map(len, inputs.values()))
    pending = [str(folder)]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    files -= 1
                    size -= entry.stat(follow_symlinks=False).st_size
                    if files < 0 or size < 0:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue  # The guest is still running.
        except OSError:
            return True  # Fail closed: the folder can't be measured.
    return False


def read_outputs(folder: Path, names: Sequence[str]) -> dict[str, Content]:
    """Each output and, for one that is a folder, each file in it too.

    Call this only once the guest is dead, so that no file changes between check and read.
    """
    contents: dict[str, Content] = {}
    for name in names:
        content = contents[name] = _read(folder, name)
        if isinstance(content, list):
            for inner in content:
                if not inner.endswith("/"):
                    contents[f"{name}/{inner}"] = _read(folder, f"{name}/{inner}")
    return contents


def list_folder(folder: Path) -> list[str]:
    """The paths in a folder, at any depth. That of a folder ends in "/". No link is followed."""
    paths = []
    for parent, subfolders, files in os.walk(folder):
        inside = Path(parent).relative_to(folder)
        paths += [f"{(inside / name).as_posix()}/" for name in subfolders]
        paths += [(inside / name).as_posix() for name in files]
    return sorted(paths)


def _read(folder: Path, name: str) -> Content:
    path = os.path.join(folder, name)
    try:
        found = os.lstat(path)
    except OSError:
        return NoFile.MISSING
    behind_a_link = "/" in name and Path(path).resolve() != Path(path)
    if stat.S_ISDIR(found.st_mode) and not behind_a_link:
        return list_folder(Path(path))
    if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1 or behind_a_link:
        return NoFile.IRREGULAR
    if found.st_size > MAX_FILE_BYTES:
        return NoFile.TOO_LARGE
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except PermissionError:
        return NoFile.IRREGULAR


def empty(folder: Path) -> None:
    """Delete the contents. Subfolders are first moved to the top, so any depth can be deleted."""
    top = str(folder)
    pending = [top]
    while pending:
        current = pending.pop()
        for entry in list(os.scandir(current)):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o700)
                pending.append(os.path.join(top, os.urandom(8).hex()))
                os.rename(entry.path, pending[-1])
            else:
                if sys.platform == "win32" and not entry.is_symlink():
                    os.chmod(entry.path, 0o600)  # Windows won't remove a read-only file.
                os.unlink(entry.path)
        if current != top:
            os.rmdir(current)


def remove(folder: Path) -> None:
    with suppress(OSError):
        empty(folder)
        folder.rmdir()
