"""Which paths a confined guest may read: Python's libraries, less anything with answers in it."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.sandbox.launcher import site_folders

_SYSTEM_DATA = ("/dev/urandom", "/etc/ld.so.cache", "/usr/lib/locale", "/usr/share/zoneinfo")
_PACKAGE = Path(__file__).parents[1]


def readable_paths(secrets: Iterable[Path]) -> list[str]:
    hidden = {os.path.realpath(path) for path in (*secrets, _PACKAGE)}
    standard = os.path.realpath(os.path.dirname(os.__file__))
    paths = [*_SYSTEM_DATA, *(entry for entry in sys.path if entry.endswith("lib-dynload"))]
    paths += _cover(standard, hidden | {os.path.join(standard, "site-packages")})
    for folder in site_folders():
        copies = [*Path(folder).glob("dungeon_grader*"), Path(folder, "grader")]
        paths += _cover(folder, hidden | set(map(os.path.realpath, copies)))
    for folder in _shared_library_folders():
        # With a Python inside, there may be another grader inside too.
        if any(Path(folder).glob("python*")):
            paths += {os.path.realpath(path) for path in Path(folder).glob("*.so*")}
        else:
            paths += _cover(folder, hidden)
    return paths


def _shared_library_folders() -> set[str]:
    triplet = f"{os.uname().machine}-linux-gnu"
    folders = ["/lib64", "/usr/lib64", "/lib", "/usr/lib", f"/lib/{triplet}", f"/usr/lib/{triplet}"]
    # Only a distribution that keeps its libraries straight in /usr/lib needs that folder.
    if os.path.isdir(f"/usr/lib/{triplet}"):
        folders = folders[-2:]
    folders.append(os.path.join(sys.base_prefix, "lib"))
    return {os.path.realpath(folder) for folder in folders if os.path.isdir(folder)}


def _cover(path: str, hidden: set[str]) -> Iterator[str]:
    """The fewest paths that hold all of `path` but what is hidden. Landlock can only allow."""
    if path in hidden:
        return
    inside = {secret for secret in hidden if secret.startswith(path + os.sep)}
    if not inside:
        yield path
        return
    for entry in os.scandir(path):
        if not entry.is_symlink():
            yield from _cover(entry.path, inside)
            continue
        target = Path(entry.path).resolve()
        if not any(target.is_relative_to(s) or Path(s).is_relative_to(target) for s in hidden):
            yield str(target)
