"""Chooses the modules that a fork server preloads for a program, and their order.

The order depends on nothing but that program, so no other student's imports can change its guest.
Two programs share every import up to their first difference, so what is usual should come first.
"""

import os
import sys
from functools import cache
from importlib.machinery import all_suffixes

from grader.sandbox.jobs import Program
from grader.sandbox.launcher import site_folders


def modules_to_preload(program: Program) -> list[str]:
    """Libraries before their submodules, by name, and the standard library last.

    A notebook's go cell by cell, because its first cells are usually the teacher's.
    """
    listing = program.listing
    cells = [cell.source for cell in listing.code_cells] if listing.is_notebook else []

    def order(module: str) -> tuple[bool, int, int, str]:
        parts = module.split(".")
        mentions = (n for n, cell in enumerate(cells) if all(part in cell for part in parts))
        return parts[0] in sys.stdlib_module_names, next(mentions, len(cells)), len(parts), module

    modules = {*program.libraries, *(name.partition(".")[0] for name in program.libraries)}
    return sorted(filter(_is_installed, modules), key=order)


@cache
def _is_installed(module: str) -> bool:
    """Whether it is a public module. The "numpy.array" of `from numpy import array` is none."""
    if "._" in module:
        return False
    path = module.replace(".", os.sep)
    roots = os.path.dirname(os.__file__), *site_folders()
    endings = "", *all_suffixes()
    return any(os.path.exists(os.path.join(root, path + end)) for root in roots for end in endings)
