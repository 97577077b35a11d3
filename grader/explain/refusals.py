"""Says so when an exception came from the sandbox refusing something that plain Python allows.

docs/isolation.md has the list of what is refused.
"""

from grader.common.language import _
from grader.sandbox.outcomes import Raised

_REFUSED = "[Errno 1] ", "[Errno 13] "  # Libraries quote these inside errors of their own.
_NO_NAME_SERVER = "[Errno -3] "


def advice(error: Raised) -> list[str]:
    """One sentence or two, or nothing if the error is not a refusal."""
    if error.type == "TclError" and ("init.tcl" in error.text or "display" in error.text):
        return [_("The grader has no screen, so turtle and tkinter can't open a window.")]
    is_refusal = error.type == "PermissionError" or any(code in error.text for code in _REFUSED)
    if _NO_NAME_SERVER in error.text or (is_refusal and error.inside in ("socket", "urllib")):
        return [_("The grader lets your code use no network.")]
    if not is_refusal:
        return []
    if error.inside in ("multiprocessing", "concurrent"):
        return [
            _(
                "The grader doesn't allow multiprocessing. Use a plain loop, "
                "or threads from threading or concurrent.futures."
            )
        ]
    if error.inside == "subprocess" or (error.inside == "os" and error.text.endswith("permitted")):
        return [_("The grader lets your code start no programs.")]
    return [
        _(
            "The grader lets your code use ordinary files in its own folder, "
            "but no other files, links, programs or network."
        )
    ]
