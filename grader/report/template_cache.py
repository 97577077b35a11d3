"""Caches compiled Jinja templates in `__pycache__`.

Compiling them takes a third of a second, which is longer than writing a whole class's pages.
"""

import sys
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from grader.common import text

_FOLDER = Path(__file__).with_name("__pycache__")


class TemplateCache(jinja2.FileSystemBytecodeCache):
    """Also invalidated when `settings`, the file that configures the Jinja environment, changes."""

    def __init__(self, settings: Path) -> None:
        made_with = text.digest(jinja2.__version__, sys.version, settings.read_bytes())
        super().__init__(str(_FOLDER), f"template-%s.{made_with[:8]}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # A corrupt cache can raise almost anything. Jinja recompiles.
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):  # The grader may be installed where its user can't write.
                super().dump_bytecode(bucket)
