"""The code that runs in the guest: the sandboxed process that also runs the student's code.

A fresh interpreter imports this package under the top-level name `guest`, so its modules use
relative imports and can't import the rest of the grader. They need two files from outside this
folder, which are loaded here by path.
"""

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType


def _load(name: str, file: str) -> ModuleType:
    """Import `grader/<file>` as a submodule of this package."""
    grader_folder = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    loader = SourceFileLoader(f"{__name__}.{name}", os.path.join(grader_folder, file))
    module = sys.modules[loader.name] = ModuleType(loader.name)
    module.__file__ = loader.path
    module.__spec__ = ModuleSpec(loader.name, loader, origin=loader.path)
    loader.exec_module(module)
    return module


images = _load("images", "images.py")
tracing = _load("tracing", "tracer.py")
