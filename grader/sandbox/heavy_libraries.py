"""Names the libraries that a fork server imports once, so that its cases need not each do so.

No library's import is charged to a submission, but the class still waits for it: matplotlib takes
longer to import than two hundred small cases take to run.
"""

import os
from collections.abc import Iterable
from functools import cache

from grader.sandbox.launcher import site_folders

# Each of these is slow to import, and works in a process that was forked after the import.
_HEAVY = frozenset(
    {"PIL", "matplotlib", "networkx", "numpy", "pandas", "scipy", "seaborn", "sklearn", "sympy"}
    | {"hypothesis", "unittest", "doctest", "asyncio"}
)


def among(libraries: Iterable[str]) -> tuple[str, ...]:
    """The modules of heavy libraries, of those that a submission imports, less private ones."""
    heavy = {name for name in libraries if name.partition(".")[0] in _HEAVY and "._" not in name}
    return tuple(sorted(filter(_is_module, heavy)))


@cache
def _is_module(name: str) -> bool:
    """False for the "numpy.array" of `from numpy import array`, which needs no further server."""
    path = name.replace(".", os.sep)
    folders = os.path.dirname(os.__file__), *site_folders()
    return any(os.path.exists(os.path.join(f, path + end)) for f in folders for end in ("", ".py"))
