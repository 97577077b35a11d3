"""Names the libraries that a fork server imports once, so that its cases need not each do so.

No library's import is charged to a submission, but the class still waits for it: matplotlib takes
longer to import than two hundred small cases take to run.
"""

from collections.abc import Iterable

# Each of these is slow to import, and works in a process that was forked after the import.
_HEAVY = frozenset(
    ["PIL", "matplotlib", "networkx", "numpy", "pandas", "scipy", "seaborn", "sklearn", "sympy"]
)


def among(libraries: Iterable[str]) -> tuple[str, ...]:
    """The modules of heavy libraries, of those that a submission imports, less private ones."""
    return tuple(
        name for name in libraries if name.partition(".")[0] in _HEAVY and "._" not in name
    )
