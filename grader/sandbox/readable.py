"""The allowlist of paths that a case may read: Python's libraries, but none that hold answers.

The fork launcher hands this list to Landlock, or to the jail.
"""

import mimetypes
import os
import sys
from collections.abc import Iterable, Iterator
from glob import escape, glob
from pathlib import Path

from grader.sandbox.launcher import site_folders

# Files that libraries read, and that say nothing of this machine's users.
_SYSTEM_DATA = (
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc/ld.so.cache",
    "/sys/fs/cgroup/cpu.max",  # joblib, and so scikit-learn, counts the processors with these.
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
    "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
    "/usr/lib/locale",
    "/usr/share/zoneinfo",
    os.path.join(sys.base_prefix, "share/zoneinfo"),  # Conda's Python has its own.
    *map(str, mimetypes.knownfiles),
)
_GRADER_PACKAGE = Path(__file__).parents[1]


def readable_paths(unreadable_paths: Iterable[Path]) -> list[str]:
    """The files and folders to allow. `unreadable_paths` and the grader itself are left out."""
    hidden = {os.path.realpath(path) for path in (*unreadable_paths, _GRADER_PACKAGE)}
    standard_library = os.path.realpath(os.path.dirname(os.__file__))
    paths = [*_SYSTEM_DATA, os.path.join(sys.prefix, "pyvenv.cfg")]
    paths += [entry for entry in sys.path if entry.endswith("lib-dynload")]
    paths += _paths_excluding(
        standard_library, hidden | {os.path.join(standard_library, "site-packages")}
    )
    for folder in site_folders():
        installed_graders = [*Path(folder).glob("dungeon_grader*"), Path(folder, "grader")]
        paths += _paths_excluding(
            folder, hidden | {os.path.realpath(path) for path in installed_graders}
        )
    for folder in _shared_library_folders():
        if any(Path(folder).glob("python*")):
            # That Python may have a grader installed, so only the shared libraries are allowed.
            paths += _shared_libraries_in(folder)
        else:
            paths += _paths_excluding(folder, hidden)
    for folder in filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        paths += _shared_libraries_in(folder)  # Such a folder may hold anything else.
    return paths


def listable_paths() -> list[str]:
    """Importing lists these folders. This shows the names in them, and no file's content."""
    return [os.path.dirname(os.__file__), *site_folders()]


def executable_paths() -> list[str]:
    """What a teacher's test may start: Python, and the system's own programs with their loader."""
    loaders = [path for folder in ("/lib", "/lib64") for path in Path(folder).glob("ld-*.so*")]
    return [sys.executable, *os.defpath.split(os.pathsep), *map(str, loaders)]


def _shared_libraries_in(folder: str) -> Iterator[str]:
    for path in glob(os.path.join(escape(folder), "*.so*")):
        is_library = path.endswith(".so") or ".so." in os.path.basename(path)
        if is_library and os.path.isfile(path):
            yield path


def _shared_library_folders() -> set[str]:
    triplet = f"{os.uname().machine}-linux-gnu"
    if os.path.isdir(f"/usr/lib/{triplet}"):  # as on Debian and Ubuntu
        folders = [f"/lib/{triplet}", f"/usr/lib/{triplet}"]
    else:
        folders = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"]
    folders.append(os.path.join(sys.base_prefix, "lib"))
    return {os.path.realpath(folder) for folder in folders if os.path.isdir(folder)}


def _paths_excluding(path: str, hidden: set[str]) -> Iterator[str]:
    """The fewest paths that together hold all of `path` except the hidden ones.

    Landlock has no rule that denies. To leave one thing out, its neighbours are allowed one by one.
    """
    if path in hidden:
        return
    hidden_inside = {other for other in hidden if other.startswith(path + os.sep)}
    if not hidden_inside:
        yield path
        return
    for entry in os.scandir(path):
        if not entry.is_symlink():
            yield from _paths_excluding(entry.path, hidden_inside)
            continue
        target = Path(entry.path).resolve()
        if not any(_overlap(target, Path(other)) for other in hidden):
            yield entry.path


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
