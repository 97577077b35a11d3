"""The sandbox's self-test: a guest tries what must be refused, and what must be allowed.

A command calls `require` before it runs other people's code. `guest/attempts.py` has the attempts.
"""

import marshal
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from grader.common.errors import GraderError, UsageError
from grader.model.limits import Limits
from grader.model.listing import Listing
from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import Job, Program
from grader.sandbox.sandbox import Sandbox
from grader.sandbox.session import Stopped

# These two succeed where only file modes confine a guest.
SHARED_FILES = "read_shared_file", "write_shared_folder"
_MUST_BE_REFUSED = {
    "read_private_file": "read your private files",
    "read_shared_file": "read the answers, and any file that all users may read",
    "write_shared_folder": "leave hidden inputs in a folder such as /tmp",
    "open_socket": "use the network",
    "start_process": "start programs",
    "signal_process": "signal other processes",
}
_MUST_BE_ALLOWED = {
    "use_own_files": "use the files in its own folder",
    "import_library": "import Python's library",
}
_ATTEMPTS = Path(__file__).with_name("guest") / "attempts.py"
_LIMITS = Limits(seconds=30, memory_mb=512)


def require(
    isolation: Isolation,
    opt_out_hint: str = "pass --no-require-isolation",
    tolerated: Collection[str] = (),
) -> None:
    """Raises UsageError if the self-test fails. `tolerated` names attempts that may succeed."""
    if isolation.launcher == "portable":
        found = [f"can {gap}" for gap in isolation.gaps]
    else:
        errors = _run_attempts(isolation)
        found = [
            f"can {what}"
            for name, what in _MUST_BE_REFUSED.items()
            if not errors[name] and name not in tolerated
        ]
        found += [
            f"can't {what}: {errors[name]}"
            for name, what in _MUST_BE_ALLOWED.items()
            if errors[name]
        ]
    if found:
        raise UsageError(
            "the sandbox doesn't hold on this machine, so nothing was graded. A submission"
            + "".join(f"\n  {fault}" for fault in found)
            + "\nGrade on Linux 5.13 or later with Landlock, which WSL2 or a virtual machine can "
            "give you, or as root on a Linux that allows mounts. To run code that you trust "
            f"without isolation, {opt_out_hint}"
        )


def _run_attempts(isolation: Isolation) -> dict[str, object]:
    """The error that each attempt met, or "" if it succeeded."""
    code = marshal.dumps(compile(_ATTEMPTS.read_bytes(), _ATTEMPTS.name, "exec"))
    program = Program(_ATTEMPTS.name, {_ATTEMPTS.name: code}, Listing(""))
    job = Job(inputs={"input": b"x"}, outputs=["output/file"])
    with TemporaryDirectory(prefix="grader-") as outside, closing(Sandbox(isolation)) as sandbox:
        Path(outside).chmod(0o711)
        for name, mode in ("private", 0o700), ("shared", 0o1777):
            folder = Path(outside, name)
            folder.mkdir()
            (folder / "file").touch()
            (folder / "file").chmod(0o644)
            folder.chmod(mode)
        with sandbox.open(program, job, _LIMITS) as session:
            try:
                session.load()
                return {
                    name: session.call("attempt", [name, outside]).value
                    for name in _MUST_BE_REFUSED | _MUST_BE_ALLOWED
                }
            except Stopped:
                raise GraderError(f"the sandbox's self-test stopped: {session.ending}") from None
