"""Sets up standard output and standard error, so that any text can be printed."""

import io
import os
import sys


def accept_any_text() -> None:
    """Write UTF-8 to a file or a pipe on Windows, and escape what any other encoding lacks.

    A Windows console takes any character, but redirected output would be in a code page such as
    cp1252. PYTHONIOENCODING overrides this.
    """
    may_choose = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            if may_choose and not stream.isatty():
                stream.reconfigure(encoding="utf-8")
            stream.reconfigure(errors="backslashreplace")
