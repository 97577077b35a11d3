"""The sandbox as the engine sees it: it compiles a submission, and opens a session for a case."""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from grader.common.errors import GraderError
from grader.common.listing import Listing
from grader.sandbox import folders, heavy_libraries, machine
from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import Job, Limits, Program
from grader.sandbox.launcher import Launcher
from grader.sandbox.outcomes import Uncompilable
from grader.sandbox.session import Session, Stopped

_COMPILING = Limits(seconds=10, memory_mb=512)
_MAX_CODE = 32 << 20
_MOST_LAUNCHERS = 3
TOO_COMPLEX = Uncompilable("RecursionError", "", 0)


class Sandbox:
    """Has one session at a time. Raises GraderError, and recovers, if the machine lets it down.

    `unreadable_paths` stay out of a guest's reach even if they lie among Python's libraries.
    """

    def __init__(self, isolation: Isolation, unreadable_paths: Iterable[Path] = ()) -> None:
        self._isolation = isolation
        self._unreadable_paths = tuple(unreadable_paths)
        # By the libraries that each has imported. The one that was used last comes last.
        self._launchers: dict[tuple[str, ...], Launcher] = {}
        self._changing = RLock()

    def compile(self, sources: Mapping[str, str]) -> dict[str, bytes | Uncompilable]:
        """Compile each source under its file name, in a guest, as source can crash the parser."""
        compiled: dict[str, bytes | Uncompilable] = dict.fromkeys(sources, TOO_COMPLEX)
        nothing = Program("nothing.py", {"nothing.py": ""}, Listing(""))
        with self.open(nothing, Job(max_result=_MAX_CODE), _COMPILING) as session:
            try:
                for filename, source in sources.items():
                    reply = session.request("compile", source, filename)
                    if "code" in reply:
                        compiled[filename] = b64decode(reply["code"])
                    else:
                        compiled[filename] = Uncompilable(*reply["error"])
            except Stopped:
                trouble = machine.trouble(session, _COMPILING)
                if trouble:
                    raise GraderError(trouble) from None
        return compiled

    @contextmanager
    def open(
        self, program: Program, job: Job, limits: Limits, launcher: Launcher | None = None
    ) -> Iterator[Session]:
        """Start a fresh guest in an empty folder. Only --debug brings a `launcher` of its own."""
        try:
            with self._changing:
                launcher = launcher or self._launcher_for(program)
                process = launcher.launch(lifetime=2 * limits.backstop)
            try:
                folders.furnish(process.folder, job.inputs, job.outputs)
                session = Session(process, program, job, limits)
                session.was_forked = self._isolation.launcher == "fork"
            except BaseException:
                process.end()
                raise
            try:
                yield session
            finally:
                session.end()
            if self._isolation.launcher == "fork":
                folders.empty(process.folder)
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise GraderError(f"the sandbox failed: {error}") from error
            raise
        with self._changing:  # Once it is abandoned, the guest's death is not its own doing.
            return

    def close(self) -> None:
        with self._changing:
            while self._launchers:
                self._launchers.popitem()[1].close()

    def abandon(self) -> None:
        """Close it for good, from another thread, just before the process exits."""
        self._changing.acquire()
        self.close()

    def _launcher_for(self, program: Program) -> Launcher:
        """A fork server has imported just the heavy libraries that the program imports.

        With any more, a submission that forgot an import might pass.
        """
        libraries: tuple[str, ...] = ()
        if self._isolation.launcher == "fork":
            libraries = heavy_libraries.among(program.libraries)
        launcher = self._launchers.pop(libraries, None) or self._new_launcher(libraries)
        self._launchers[libraries] = launcher
        if len(self._launchers) > _MOST_LAUNCHERS:
            self._launchers.pop(next(iter(self._launchers))).close()
        return launcher

    def _new_launcher(self, libraries: tuple[str, ...]) -> Launcher:
        if self._isolation.launcher == "fork":
            from grader.sandbox.forking import ForkLauncher

            return ForkLauncher(self._isolation, self._unreadable_paths, libraries)
        from grader.sandbox.portable import PortableLauncher

        return PortableLauncher()
