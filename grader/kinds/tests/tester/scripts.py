"""Lets a test run the student's file with `subprocess.run([sys.executable, "script.py"])`.

No process is started. The file runs as a program in the case's confined process, with the input
and the arguments that the test gives, and the test gets its output and its exit status.
"""

import io
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from grader.kinds.tests.tester.importing import Student

_PYTHON = re.compile(r"(python[\d.]*|py)(\.exe)?", re.IGNORECASE)
_HARMLESS_FLAGS = ("-u", "-B")


def install(student: Student) -> None:
    """`subprocess.check_output` calls `run`, and so it works too."""
    real_run = subprocess.run

    def run(args: Any, **options: Any) -> subprocess.CompletedProcess[Any]:
        argv = _script_and_arguments(args, options)
        file = student.file_at(os.path.join(options.get("cwd") or "", argv[0])) if argv else None
        if not file or student.link is None or student.link.serving:
            return real_run(args, **options)
        with _as_a_process(argv, options) as (output, errors):
            status = _run_program(student, file)
        is_text = any(options.get(key) for key in ("text", "universal_newlines", "encoding"))
        captured: list[Any] = []
        for key, stream in ("stdout", output), ("stderr", errors):
            text = stream.getvalue()
            if options.get("capture_output") or options.get(key) == subprocess.PIPE:
                captured.append(text if is_text else text.encode())
            else:
                captured.append(None)
        done = subprocess.CompletedProcess(args, status, *captured)
        if options.get("check"):
            done.check_returncode()
        return done

    subprocess.run = run  # type: ignore[assignment]


def _script_and_arguments(args: Any, options: dict[str, Any]) -> list[str]:
    """What follows "python" in a command. It is empty if the command can't be imitated."""
    words = shlex.split(args) if isinstance(args, str) else list(map(os.fspath, args))
    if not words or not _PYTHON.fullmatch(os.path.basename(words[0])):
        return []
    if isinstance(args, str) and re.search(r"[<>|;&]", args):
        return []
    if any(hasattr(options.get(stream), "write") for stream in ("stdout", "stderr")):
        return []
    while words[1:] and words[1] in _HARMLESS_FLAGS:
        del words[1]
    return words[1:]


@contextmanager
def _as_a_process(argv: list[str], options: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    typed = options.get("input") or ""
    if hasattr(options.get("stdin"), "read"):
        typed = options["stdin"].read()
    output = io.StringIO()
    errors = output if options.get("stderr") == subprocess.STDOUT else io.StringIO()
    before = sys.stdin, sys.stdout, sys.stderr, sys.argv
    folder, variables = os.getcwd(), dict(os.environ)
    sys.stdin = io.StringIO(typed.decode() if isinstance(typed, bytes) else typed)
    sys.stdout, sys.stderr, sys.argv = output, errors, argv
    os.chdir(options.get("cwd") or folder)
    given = {k: v for k, v in (options.get("env") or {}).items() if variables.get(k) != v}
    os.environ.update(given)
    try:
        yield output, errors
    finally:
        sys.stdin, sys.stdout, sys.stderr, sys.argv = before
        os.chdir(folder)
        for name in given:
            del os.environ[name]
        os.environ.update({name: variables[name] for name in given if name in variables})


def _run_program(student: Student, file: str) -> int:
    """Returns the exit status. As in Python, an exception is printed, and the status is 1."""
    link: Any = student.link
    try:
        link.request("program", file)
    except SystemExit as leaving:
        if leaving.code is None or type(leaving.code) is int:
            return leaving.code or 0
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException as error:
        print(
            f"Traceback (most recent call last):\n{type(error).__name__}: {error}", file=sys.stderr
        )
        link.last_crash = link.origins.get(id(error), (None, ""))[1]
        return 1
    return 0
