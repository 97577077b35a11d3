"""Fits a student's own files into a working folder, around the files that are the case's."""

from collections.abc import Iterable, Mapping


def without_clashes(files: Mapping[str, bytes], taken: Iterable[str]) -> dict[str, bytes]:
    """The files that neither replace a `taken` path, nor lie under one, nor block its folder.

    Letter case is ignored, as some file systems ignore it. Of two files that clash with each
    other, the first is kept.
    """
    paths = {path.casefold().rstrip("/") for path in taken}
    folders = {folder for path in paths for folder in _folders(path)}
    kept = {}
    for name, content in files.items():
        path = name.casefold()
        if path not in paths and path not in folders and paths.isdisjoint(_folders(path)):
            kept[name] = content
            paths.add(path)
            folders.update(_folders(path))
    return kept


def _folders(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]
