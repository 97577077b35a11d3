"""Lets a student's tests import and call one version of the teacher's module, but not read it.

The file on the disk is the same stub for every version, and the code is only in memory. An audit
hook refuses the usual ways to a code object. That is not a security boundary, since the tests share
the process. So the grader also shows a student no text that comes from such a run.
"""

import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType

_CODE_ATTRIBUTES = "__code__", "f_code", "gi_code", "cr_code", "ag_code"
_REFUSED_EVENTS = {
    *("sys.settrace", "sys.setprofile", "sys.monitoring.register_callback"),
    *("gc.get_objects", "gc.get_referents", "gc.get_referrers"),
}
# These library functions would hand a code object, or its instructions, to their caller.
_REVEALING_FUNCTIONS = "getmembers", "_getmembers", "dis", "_get_code_object"
_REFUSAL = "tests may call the module, but may not look into its code"


def install(root: str, path: str, marshalled: bytes) -> None:
    """Make an import of the file at `path` run this code."""
    code = marshal.loads(marshalled)
    get_code = SourceFileLoader.get_code
    is_auditing = False

    def get_tested_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if os.path.abspath(loader.path) != path:
            return get_code(loader, name)
        if not _is_library(sys._getframe(1).f_code, root):
            raise PermissionError(_REFUSAL)
        return code  # type: ignore[no-any-return]

    def audit(event: str, args: tuple[object, ...]) -> None:
        nonlocal is_auditing
        if event in _REFUSED_EVENTS:
            raise PermissionError(_REFUSAL)
        if event != "object.__getattr__" or is_auditing or args[1] not in _CODE_ATTRIBUTES:
            return
        is_auditing = True  # The next lines raise the same event.
        try:
            is_tested = getattr(args[0], str(args[1])).co_filename == code.co_filename
            if is_tested and not _is_library(sys._getframe(1).f_code, root):
                raise PermissionError(_REFUSAL)
        finally:
            is_auditing = False

    SourceFileLoader.get_code = get_tested_code  # type: ignore[method-assign,assignment]
    sys.addaudithook(audit)
    # Nobody sees an assertion's message, so save the time that pytest takes to rewrite it.
    sys.meta_path[:] = [f for f in sys.meta_path if type(f).__name__ != "AssertionRewritingHook"]


def _is_library(caller: CodeType, root: str) -> bool:
    """Whether the caller is code such as pytest's, `mock` or `inspect.signature`."""
    file = caller.co_filename
    is_installed = file.startswith("<frozen ") or (
        os.path.isabs(file) and not file.startswith(root)
    )
    return is_installed and caller.co_name not in _REVEALING_FUNCTIONS
