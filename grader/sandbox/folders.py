"""A guest's working folder. Whatever is in it afterwards is untrusted."""

import os
import stat
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from grader.sandbox.endings import NoFile

MAX_FILE_BYTES = 32 << 20
MAX_TOTAL_BYTES = 64 << 20
MAX_FILES = 200


def create() -> Path:
    return Path(tempfile.mkdtemp(prefix="grader-")).resolve()


def furnish(folder: Path, inputs: Mapping[str, bytes], outputs: Sequence[str]) -> None:
    for name, content in inputs.items():
        with open(os.path.join(folder, name), "wb", buffering=0) as file:
            file.write(content)
    for name in outputs:
        if "/" in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)


def is_overfull(folder: Path, inputs: Mapping[str, bytes]) -> bool:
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
            continue  # The guest is still at work.
        except OSError:
            return True  # What can't be counted can't be allowed.
    return False


def read_output(folder: Path, name: str) -> bytes | NoFile:
    """Call this only once the guest is dead, so that nothing changes between look and read."""
    path = os.path.join(folder, name)
    try:
        found = os.lstat(path)
    except OSError:
        return NoFile.MISSING
    behind_a_link = "/" in name and Path(path).resolve() != Path(path)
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
    """Each subfolder is first moved to the top, so that no nesting is too deep to remove."""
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
                os.unlink(entry.path)
        if current != top:
            os.rmdir(current)


def remove(folder: Path) -> None:
    with suppress(OSError):
        empty(folder)
        folder.rmdir()
