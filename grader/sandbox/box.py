"""The sandbox as the engine sees it: compile a source, run a job."""

import os
from collections.abc import Iterable
from dataclasses import replace
from math import ceil
from pathlib import Path
from threading import RLock

from grader.common.errors import GraderError
from grader.sandbox import folders
from grader.sandbox.endings import NoFile, Returned, Run, Stop
from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import Budget, Job, Program, Referee
from grader.sandbox.launcher import Launcher
from grader.sandbox.supervisor import Supervisor

_COMPILING = Budget(seconds=10, memory_mb=512)
_MAX_CODE = 32 << 20
_OPEN_FILES = 64


class Sandbox:
    """Runs one job at a time. Raises GraderError, and recovers, if the machine lets it down."""

    def __init__(self, isolation: Isolation, secrets: Iterable[Path] = ()) -> None:
        """`secrets` stay unreadable even if they lie among Python's libraries."""
        self._isolation = isolation
        self._secrets = tuple(secrets)
        self._launcher: Launcher | None = None
        self._changing = RLock()

    def compile(self, source: str, filename: str) -> Run:
        request: dict[str, object] = {"source": source, "filename": filename}
        return self._perform(request, Job(max_result=_MAX_CODE), _COMPILING, None)

    def run(
        self, program: Program, job: Job, budget: Budget, referee: Referee | None = None
    ) -> Run:
        request: dict[str, object] = {
            "filename": program.filename,
            "code": program.code,
            "modules": dict(program.modules),
            "imports": program.imports,
            "banned": program.banned,
            "warn": program.warn,
            "function": job.function,
            "args": list(job.args),
            "decoded": dict(job.decoded),
            "writes_files": bool(job.outputs),
            "max_result": job.max_result,
            "stub_modules": list(referee.modules if referee else ()),
            "stubs": list(referee.functions if referee else ()),
        }
        return self._perform(request, job, budget, referee)

    def close(self) -> None:
        with self._changing:
            launcher, self._launcher = self._launcher, None
            if launcher:
                launcher.close()

    def abandon(self) -> None:
        """Close it for good, from another thread, just before the process exits."""
        self._changing.acquire()
        self.close()

    def _perform(
        self, request: dict[str, object], job: Job, budget: Budget, referee: Referee | None
    ) -> Run:
        request["limits"] = {
            "memory": budget.memory_mb << 20,
            "cpu_backstop": ceil(budget.backstop),
            "file_size": folders.MAX_FILE_BYTES,
            "open_files": _OPEN_FILES,
        }
        try:
            with self._changing:
                self._launcher = self._launcher or self._new_launcher()
                process = self._launcher.launch(lifetime=2 * budget.backstop)
            try:
                folders.furnish(process.folder, job.inputs, job.outputs)
            except OSError:
                process.end()
                raise
            run = Supervisor(process, request, job, budget, referee).run()
            run = _with_outputs(run, job, process.folder)
            if self._isolation.launcher == "fork":
                folders.empty(process.folder)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise GraderError(f"the sandbox failed: {error}") from error
            raise
        with self._changing:  # Once it is abandoned, the guest's death is not its own doing.
            return run

    def _new_launcher(self) -> Launcher:
        if self._isolation.launcher == "fork":
            from grader.sandbox.forking import ForkLauncher

            return ForkLauncher(self._isolation, self._secrets)
        from grader.sandbox.portable import PortableLauncher

        return PortableLauncher()


def _with_outputs(run: Run, job: Job, folder: Path) -> Run:
    if not isinstance(run.ending, Returned):
        return run
    if folders.is_overfull(folder, job.inputs):
        return replace(run, ending=Stop.DISK)
    files = {name: folders.read_output(folder, name) for name in job.outputs}
    strays: list[str] = []
    if NoFile.MISSING in files.values():
        known = {*job.inputs, *(name.partition("/")[0] for name in job.outputs)}
        strays = sorted(set(os.listdir(folder)) - known)
    return replace(run, files=files, stray_files=tuple(strays))
