"""The guest's standard streams: real text files, as under plain Python, that the grader can read.

Everything that is printed goes down one pipe, in order. Where printed text is compared, marks in
that pipe say which line printed what, and what is only to be shown: prompts, what was typed, and
standard error. `sandbox/printed.py` reads the marks.
"""

from __future__ import annotations

import builtins
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, TextIO

MAX_SHOWN = 16_000
# A mark is MARK, a label and MARK again. The label is ASIDE, PROMPT, READ, "file:line" or empty.
MARK = b"\0\x1e"
ASIDE = b"aside"
PROMPT = b"prompt"
READ = b"read"  # The program read from the terminal here.
END_OF_CASE = MARK + b"end of case" + MARK  # for the portable launcher alone
_BUFFER_SIZE = 1 << 16
_MAX_READS_AT_EOF = 1000
PYTHONS_INPUT = builtins.input
_write = os.write  # bound now, because a test may patch it


class Printer:
    """Captures stdout and stderr. Past its limits it makes no system call, so printing stays fast.

    `locate` labels the printing line.
    """

    def __init__(self, descriptor: int, locate: Callable[[], bytes], echo: TextIO | None) -> None:
        self.is_muted = False
        self._descriptor = descriptor
        self._locate = locate
        self._echo = echo
        self._stdout = text_stream("<stdout>", 1, self._print)
        self.start_case(0)

    def start_case(self, max_bytes: int) -> None:
        """Say how much of what is printed is to be compared. With 0, it is only shown."""
        self.comparing = False  # False while the file is imported: that printing is only shown.
        self.is_terminal = False  # See `act_as_terminal`.
        self._marking = max_bytes > 0
        self._bytes_left = max_bytes
        self._bytes_left_to_show = MAX_SHOWN
        self._bytes_left_for_prompts = max_bytes // 4
        self._is_mid_line = False
        self._label = b""
        self._written = 0
        self._buffer = bytearray()

    def mark_end_of_case(self) -> None:
        _write(self._descriptor, END_OF_CASE)

    def install(self) -> None:
        stderr = text_stream("<stderr>", 2, self._print_error)
        # As in plain Python, `__stdout__` keeps the stream open if `stdout` is replaced.
        vars(sys).update(stdout=self._stdout, __stdout__=self._stdout)
        vars(sys).update(stderr=stderr, __stderr__=stderr)

    def show(self, data: bytes) -> None:
        """Print something that is never compared."""
        if self.is_muted:
            return
        self._echo_to_terminal(data)
        if self._bytes_left_to_show <= 0:
            return
        data = data[: self._bytes_left_to_show]
        self._bytes_left_to_show -= len(data)
        if self._marking:
            data = MARK + ASIDE + MARK + data + MARK + MARK
            self._label = b""
        self._write(data)

    def prompt(self, data: bytes) -> None:
        """Print the prompt of `input`. An empty one is marked if a printed one may precede it."""
        if not (self.comparing and self._bytes_left_for_prompts > 0):
            self.show(data)
        elif data or self._is_mid_line:
            self._echo_to_terminal(data)
            data = MARK + PROMPT + MARK + data[: self._bytes_left_for_prompts] + MARK + MARK
            self._bytes_left_for_prompts -= len(data)
            self._is_mid_line, self._label = False, b""
            self._write(data)

    def mark_read(self, echo: bytes) -> None:
        """Note that the program has read from the terminal, and show what was typed."""
        self._is_mid_line, self._label = False, b""
        self._write(MARK + READ + MARK + MARK + MARK)
        self.show(echo)

    def flush(self) -> None:
        for stream in sys.stdout, self._stdout, sys.stderr:
            try:
                stream.flush()
            except Exception:  # The submission may have closed or replaced it.
                continue
        if self._buffer:
            self._write_buffer()

    def _print(self, data: bytes) -> None:
        if not (self._marking and self.comparing):
            self.show(data)
            return
        self._echo_to_terminal(data)
        if self._bytes_left <= 0:
            return
        self._is_mid_line = not data.endswith(b"\n")
        # A stream of the submission's own may hold text back, so its lines can't be told apart.
        label = self._locate() if sys.stdout is self._stdout else b""
        if label != self._label:
            self._label = label
            data = MARK + label + MARK + data
        self._bytes_left -= len(data)
        self._write(data)

    def _print_error(self, data: bytes) -> None:
        if self.is_terminal:
            self._print(data)
        else:
            self.show(data)

    def _write(self, data: bytes) -> None:
        """Buffer output, except the first lines, so that those are seen even if the case hangs."""
        self._buffer += data
        if self._written <= MAX_SHOWN or len(self._buffer) >= _BUFFER_SIZE:
            self._write_buffer()

    def _write_buffer(self) -> None:
        data, self._buffer = self._buffer, bytearray()
        self._written += len(data)
        while data:
            del data[: _write(self._descriptor, data)]

    def _echo_to_terminal(self, data: bytes) -> None:
        if self._echo:
            print(data.decode(errors="replace"), end="", file=self._echo, flush=True)


class _Output(io.RawIOBase):
    """The raw file under `sys.stdout` or `sys.stderr`."""

    mode = "wb"

    def __init__(self, name: str, descriptor: int, on_write: Callable[[bytes], None]) -> None:
        self.name = name
        self._descriptor = descriptor
        self._on_write = on_write

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        self._on_write(bytes(data))
        return len(data)


class _RawInput(io.RawIOBase):
    """A raw file that describes itself as the one under the real `sys.stdin` does."""

    name = "<stdin>"
    mode = "rb"

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0


class _NoInput(_RawInput):
    """The raw file under `sys.stdin` in a case that has no input."""

    def __init__(self, on_read: Callable[[], NoReturn]) -> None:
        self._on_read = on_read

    def readinto(self, _buffer: object) -> int:
        self._on_read()


class _TerminalInput(_RawInput):
    """The raw file under `sys.stdin` that gives, and echoes, one line of descriptor 0 at a time."""

    def __init__(
        self, printer: Printer, max_reads_at_eof: int, give_up: Callable[[], NoReturn]
    ) -> None:
        self._typed = open(0, "rb", closefd=False)  # noqa: SIM115
        self._printer = printer
        self._reads_left_at_eof = max_reads_at_eof
        self._give_up = give_up

    def readinto(self, buffer: Any) -> int:
        sys.stdout.flush()
        line = self._typed.readline(len(buffer))
        if not line:
            self._reads_left_at_eof -= 1
            if self._reads_left_at_eof < 0:
                self._give_up()
        self._printer.mark_read(line or b"^D\n")
        buffer[: len(line)] = line
        return len(line)


class CapturedText(io.TextIOWrapper):
    """`sys.stdout` or `sys.stderr` under a teacher's tests, which may ask what was printed."""

    def __init__(self, descriptor: int, on_write: Callable[[bytes], None]) -> None:
        self._captured = _CapturedBytes(descriptor, on_write)
        super().__init__(self._captured, "utf-8", "backslashreplace", "", write_through=True)

    def getvalue(self) -> str:
        return self._captured.getvalue().decode(errors="replace")

    def clear(self) -> None:
        if self._captured.tell():
            self.seek(0)
            self.truncate()


class _CapturedBytes(io.BytesIO):
    """Keeps what is written, and hands it to `on_write` too."""

    def __init__(self, descriptor: int, on_write: Callable[[bytes], None]) -> None:
        self._descriptor = descriptor
        self._on_write = on_write

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        self._on_write(bytes(data))
        return super().write(data)


def text_stream(name: str, descriptor: int, on_write: Callable[[bytes], None]) -> io.TextIOWrapper:
    """A stream like `sys.stdout`, which hands what is written to `on_write`."""
    buffered = io.BufferedWriter(_Output(name, descriptor, on_write))
    stream = io.TextIOWrapper(buffered, "utf-8", "backslashreplace", "\n", line_buffering=True)
    vars(stream)["mode"] = "w"
    return stream


def unreadable_stdin(on_read: Callable[[], NoReturn]) -> io.TextIOWrapper:
    """A stream like `sys.stdin`, which calls `on_read` in place of reading."""
    return io.TextIOWrapper(io.BufferedReader(_NoInput(on_read)), "utf-8")


def refuse_input(stop: Callable[[str], NoReturn]) -> None:
    """End the case, by `stop(what was called)`, if the submission reads input."""
    stdin = unreadable_stdin(lambda: stop("sys.stdin.read"))
    vars(sys).update(stdin=stdin, __stdin__=stdin)
    builtins.input = lambda *_prompt: stop("input")


def give_input(
    typed: bytes, printer: Printer, compare_prompts: bool, give_up: Callable[[], NoReturn]
) -> None:
    """Make `typed` the standard input. `give_up` ends a case that keeps asking past its end."""
    _replace_descriptor_0(typed)
    stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    stdin.buffer.raw.name = "<stdin>"  # type: ignore[attr-defined]
    vars(sys).update(stdin=stdin, __stdin__=stdin)
    reads_at_eof = 0

    def input(prompt: object = "", /) -> str:
        nonlocal reads_at_eof
        if compare_prompts:
            print(prompt, end="", flush=True)
        else:
            sys.stdout.flush()
            printer.prompt(str(prompt).encode(errors="backslashreplace"))
        line = sys.stdin.readline()
        if not line:
            reads_at_eof += 1
            if reads_at_eof > _MAX_READS_AT_EOF:
                give_up()
            raise EOFError("EOF when reading a line")
        line = line.removesuffix("\n")
        if not printer.is_terminal:  # A terminal has echoed it already.
            printer.show(f"{line}\n".encode(errors="backslashreplace"))
        return line

    builtins.input = input


def act_as_terminal(printer: Printer, stop_at_eof: bool, give_up: Callable[[], NoReturn]) -> None:
    """After `give_input`, mark each read of a line, and count standard error as printed text.

    Ctrl-D is pressed once after the input, or never with `stop_at_eof`. A further read would
    wait for ever, so it calls `give_up`.
    """
    printer.is_terminal = True
    raw = _TerminalInput(printer, 0 if stop_at_eof else 1, give_up)
    stdin = io.TextIOWrapper(io.BufferedReader(raw), "utf-8")
    vars(stdin)["mode"] = "r"
    vars(sys).update(stdin=stdin, __stdin__=stdin)


def _replace_descriptor_0(content: bytes) -> None:
    """Use a real file with no name, so that `open(0)` and `os.read(0, n)` work too."""
    name = ".standard input"
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
    if sys.platform == "win32":
        descriptor = os.open(os.path.join("..", f"{os.getpid()}{name}"), flags | os.O_TEMPORARY)
    else:
        descriptor = os.open(name, flags)
        os.unlink(name)
    with open(descriptor, "wb") as file:
        file.write(content)
        file.seek(0)
        os.dup2(descriptor, 0)
