"""`Session`: one case in a confined process, as a kind of exercise drives it."""

import os
from typing import Any

from msgspec import Struct, field

from grader.model import values
from grader.model.limits import Limits
from grader.model.listing import Place
from grader.sandbox import folders, wire
from grader.sandbox.connection import Answer, Connection, Stopped
from grader.sandbox.jobs import Job, Program
from grader.sandbox.launcher import Process
from grader.sandbox.outcomes import Died, Raised, Stop

__all__ = ["Result", "Session", "Stopped"]


class Result(Struct, frozen=True):
    """What a call or an expression gave."""

    value: object = None  # in its JSON form
    place: Place = field(default_factory=Place)  # where the student's function returned
    changed_arguments: tuple[int, ...] = ()  # by position, if they were watched
    raised: Raised | None = None  # only where an exception was asked for


class Session(Connection):
    """One case. It can load the submission, call it, run code, or run it as a program.

    Any method raises `Stopped` if the submission crashes, breaks a rule or passes a limit. A kind
    of exercise lets that pass: the engine catches it, and words `ending` for the student.
    """

    def __init__(
        self, process: Process, program: Program, job: Job, limits: Limits, is_first: bool = True
    ) -> None:
        super().__init__(process, program, job, limits, is_first)
        self.files: dict[str, folders.Content] = {}  # the job's outputs, after `finish`
        self.stray_files: list[str] = []  # what it wrote in place of an output that is missing
        self._finished = False

    def load(self) -> list[str]:
        """Import the submission. Returns the builtins' names that it defines for itself."""
        names = self.request("load")
        if not isinstance(names, list):
            self.stop(Stop.GARBLED)
        return [name for name in names if isinstance(name, str)]

    def call(
        self, function: str, args: list[object], *, catch: bool = False, watch: bool = False
    ) -> Result:
        """Call a function of the loaded submission.

        With `catch`, an exception is the result. With `watch`, changed arguments are noticed.
        """
        return self._result(self.request("call", function, args, catch, watch))

    def start_code(self, redefined: list[str]) -> None:
        """Get ready to `evaluate`. The builtins' names in `redefined` mean the student's own."""
        self.request("start code", redefined)

    def evaluate(self, code: bytes, *, catch: bool = False, watch: bool = False) -> Result:
        """Run the teacher's marshalled code, with the submission's names in scope."""
        return self._result(self.request("evaluate", code, catch, watch))

    def run_as_program(self, *, must_end_well: bool = False, answer: Answer | None = None) -> int:
        """Run the file as `python file.py` would, and return its exit status."""
        try:
            status = self.request("run as program", must_end_well, answer=answer)
        except Stopped:
            if must_end_well or not isinstance(self.ending, Died) or self.ending.status < 0:
                raise
            status, self.ending = self.ending.status, None  # os._exit() may end a program too.
        if type(status) is not int:
            self.stop(Stop.GARBLED)
        return status

    def finish(self) -> None:
        """End the case as Python would end a program, and read the files that it wrote."""
        if self.ending:
            raise Stopped
        if self._finished:
            return
        self._finished = True
        job = self.job
        needs_flush = bool(job.outputs or job.max_printed)
        if self._alive and (needs_flush or job.in_batch):
            self.request("finish", needs_flush)
        if self._alive and job.in_batch:
            self.pause()
        self.end()
        if folders.is_overfull(self.folder, job.inputs):
            self.ending = Stop.DISK
            raise Stopped
        self.files = folders.read_outputs(self.folder, job.outputs)
        if folders.NoFile.MISSING in self.files.values():
            known = {name.partition("/")[0] for name in (*job.inputs, *job.outputs)}
            self.stray_files = sorted(set(os.listdir(self.folder)) - known)

    def reset(self) -> bool:
        """Have a paused guest undo its case. False if it can't, and so must take no other."""
        self.resume(self.limits, charge_sleep=True)
        try:
            is_clean = self.request("reset") is True and not self._messages
        except Stopped:
            return False
        self.pause()
        return is_clean

    def _result(self, reply: Any) -> Result:
        try:
            match reply:
                case {"raised": described}:
                    return Result(raised=wire.raised(described, self.files_by_number))
                case {"value": value, "place": where, "changed": list(changed)}:
                    values.decode(value)  # From here on it is known to be well formed.
                    positions = tuple(index for index in changed if type(index) is int)
                    return Result(value, wire.place(where, self.files_by_number), positions)
        except (wire.WireError, ValueError):
            pass
        return self.stop(Stop.GARBLED)
