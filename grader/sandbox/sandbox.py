"""`Sandbox` compiles a submission, and opens a session for each case."""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

from grader.common.errors import GraderError
from grader.model.limits import Limits
from grader.model.listing import Listing
from grader.sandbox import folders, machine
from grader.sandbox.import_order import modules_to_preload
from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import Job, Program, PytestSetup
from grader.sandbox.launcher import Launcher, Process
from grader.sandbox.outcomes import Uncompilable
from grader.sandbox.session import Session, Stopped

_COMPILING = Limits(seconds=10, memory_mb=512)
_COMPILER = Program("nothing.py", {"nothing.py": ""}, Listing(""))
_MAX_CODE = 32 << 20
_MAX_LAUNCHERS = 4
TOO_COMPLEX = Uncompilable("RecursionError", "", 0)


class Sandbox:
    """Has one session at a time. If the machine fails, it raises GraderError and stays usable.

    `unreadable_paths` stay out of a guest's reach even if they lie among Python's libraries.
    """

    def __init__(
        self,
        isolation: Isolation,
        unreadable_paths: Iterable[Path] = (),
        only_compiles: bool = False,
    ) -> None:
        self._only_compiles = only_compiles
        self._isolation = isolation
        self._unreadable_paths = tuple(unreadable_paths)
        # An LRU cache, keyed by what each launcher has started: pytest, or IPython.
        self._launchers: dict[tuple[PytestSetup | None, bool], Launcher] = {}
        self._paused: Session | None = None  # the last case of a batch whose guest is still there
        self._lock = RLock()

    def compile(self, sources: Mapping[str, str]) -> dict[str, bytes | Uncompilable]:
        """Compile each source under its file name, in a guest, as source can crash the parser.

        That guest runs no student's code, so a sandbox that `only_compiles` keeps it for a class.
        """
        compiled: dict[str, bytes | Uncompilable] = dict.fromkeys(sources, TOO_COMPLEX)
        job = Job(max_result=_MAX_CODE, in_batch=self._only_compiles)
        with self.open(_COMPILER, job, _COMPILING) as session:
            try:
                for filename, source in sources.items():
                    reply = session.request("compile", source, filename)
                    if "code" in reply:
                        compiled[filename] = b64decode(reply["code"])
                    else:
                        compiled[filename] = Uncompilable(*reply["error"])
                if self._only_compiles:
                    session.finish()
            except Stopped:
                trouble = machine.trouble(session, _COMPILING)
                if trouble:
                    raise GraderError(trouble) from None
        return compiled

    @contextmanager
    def open(
        self, program: Program, job: Job, limits: Limits, launcher: Launcher | None = None
    ) -> Iterator[Session]:
        """Start a case in an empty folder. Only --debug brings a `launcher` of its own.

        The guest is a fresh one, unless the job continues the batch of the last.
        """
        with self._close_on_error():
            process = self._reuse_paused_guest(program, job, limits)
            is_first = process is None
            if process is None:
                self.end_batch()
                with self._lock:
                    launcher = launcher or self._launcher_for(program)
                    process = launcher.launch(modules_to_preload(program))
            try:
                if is_first or not program.notebook:
                    folders.populate(process.folder, job.inputs, job.outputs)
                session = Session(process, program, job, limits, is_first)
            except BaseException:
                process.end()
                raise
            try:
                yield session
            finally:
                session.end(even_if_paused=not job.in_batch)
                self._paused = session if session.is_paused else None
            if not session.is_paused and self._isolation.launcher == "fork":
                folders.empty(process.folder)
        with self._lock:  # After `abandon` this blocks, so the killed guest gets no verdict.
            return

    @property
    def is_in_batch(self) -> bool:
        """Whether a guest that has run a case is waiting for another."""
        return self._paused is not None

    def end_batch(self) -> None:
        """Kill the guest that waits for another case, if there is one."""
        paused, self._paused = self._paused, None
        if paused:
            with self._close_on_error():
                paused.process.end()
                if self._isolation.launcher == "fork":
                    folders.empty(paused.folder)

    def close(self) -> None:
        with self._lock:
            paused, self._paused = self._paused, None
            if paused:
                with suppress(OSError, GraderError):
                    paused.process.end()
            while self._launchers:
                self._launchers.popitem()[1].close()

    def abandon(self) -> None:
        """Close it permanently, from another thread, just before the process exits."""
        self._lock.acquire()
        self._paused = None  # Its launcher ends it.
        self.close()

    @contextmanager
    def _close_on_error(self) -> Iterator[None]:
        """Close the launchers after any error, so that the next case starts new ones."""
        try:
            yield
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise GraderError(f"the sandbox failed: {error}") from error
            raise

    def _reuse_paused_guest(self, program: Program, job: Job, limits: Limits) -> Process | None:
        """The paused guest, made ready for this job, if the job continues its batch."""
        last = self._paused
        if not (last and job.in_batch and last.program is program):
            return None
        if last.limits.memory_mb != limits.memory_mb:
            return None
        is_clean = last.can_continue(job) if program.notebook else last.reset()
        if not last.is_paused:  # It was killed as it reset.
            self._paused = None
        if not is_clean:
            return None
        try:
            if not program.notebook:  # Its cases see the files that its cells left.
                folders.empty(last.folder)
        except PermissionError:  # Windows can't remove a file that the guest has left open.
            return None
        self._paused = None
        return last.process

    def _launcher_for(self, program: Program) -> Launcher:
        is_forked = self._isolation.launcher == "fork"
        key = (program.pytest, program.listing.is_notebook) if is_forked else (None, False)
        launcher = self._launchers.pop(key, None) or self._new_launcher(*key)
        self._launchers[key] = launcher
        if len(self._launchers) > _MAX_LAUNCHERS:
            self._launchers.pop(next(iter(self._launchers))).close()
        return launcher

    def _new_launcher(self, pytest: PytestSetup | None, is_notebook: bool) -> Launcher:
        if self._isolation.launcher == "fork":
            from grader.sandbox.forking import ForkLauncher

            return ForkLauncher(self._isolation, self._unreadable_paths, pytest, is_notebook)
        from grader.sandbox.portable import PortableLauncher

        return PortableLauncher()
