"""Times a guest (a sandboxed process) and enforces its limits. `Session` polls this."""

from time import monotonic

from grader.common.errors import GraderError
from grader.model.limits import Limits
from grader.sandbox import folders
from grader.sandbox.jobs import Job
from grader.sandbox.launcher import Process
from grader.sandbox.outcomes import Stop

MAX_THREADS = 128
_POLL_INTERVAL = 0.01
_FIRST_POLL = 0.04  # Most cases are over by then, and polling would only slow them.
# Where sleep is not charged, a guest may still block only for this many times its limit.
_IDLE_TIMEOUT_FACTOR = 5
# Serializing a result is the grader's work, so its time is refunded. The guest may lie about when
# that began, so the refund is capped by the result's size.
_SERIALIZING_SECONDS_PER_BYTE = 1.5e-6
_MIN_REFUND = 0.001


class Supervisor:
    """Watches one guest from outside."""

    def __init__(self, process: Process, job: Job, limits: Limits) -> None:
        self.started = False
        self.exited = False
        self._process = process
        self._job = job
        self._limits = limits
        self._cpu_at_start = 0.0
        self._serializing_since: float | None = None
        self._refunded = self._slept = self._idle = 0.0
        self._announced_sleep = 0.0
        self._got_message = False
        self._next_poll = monotonic() + _FIRST_POLL
        self._deadline = monotonic() + limits.hard_timeout

    def start(self, cpu: float) -> None:
        """The guest is set up, having used `cpu` seconds, and student code comes next."""
        self.started = True
        self._cpu_at_start = cpu
        self._process.start_clock()

    def charge(self, seconds: float) -> None:
        """Add time that the case used before this clock started."""
        self._refunded -= seconds

    def start_serializing(self, cpu: float) -> None:
        self._serializing_since = cpu

    def add_sleep(self, seconds: float) -> None:
        """Add sleep that the guest reports. A lie can only add to its own time."""
        self._announced_sleep += seconds

    def heard(self, size: int) -> None:
        """Record a message of `size` bytes: the guest is not blocked, and has serialized it."""
        self._got_message = True
        if self._serializing_since is None:
            return
        serializing = self._process.cpu() - self._serializing_since
        self._serializing_since = None
        if serializing > _MIN_REFUND:
            self._refunded += min(serializing, size * _SERIALIZING_SECONDS_PER_BYTE)

    def extend_deadline(self, seconds: float) -> None:
        """Leave the grader's own work out of the deadline that detects an overloaded machine."""
        self._deadline += seconds

    def seconds(self) -> float:
        """The time that the case is charged for so far."""
        return self._charged(self._process.cpu()) if self.started else 0

    def read_timeout(self) -> float:
        """How long the session may wait before it calls `check_limits` again."""
        return 0 if self.exited else max(_POLL_INTERVAL, self._next_poll - monotonic())

    def check_limits(self) -> Stop | None:
        """The limit that the guest has exceeded, if any. Call it often: sleep is sampled."""
        now = monotonic()
        if now < self._next_poll:
            return None
        self._next_poll = now + _POLL_INTERVAL
        if now > self._deadline:
            raise GraderError(
                f"the case got too little of a processor in {self._limits.hard_timeout:.0f} s. "
                "Grade again when the machine is less busy"
            )
        usage = self._process.sample()
        if usage is None:
            self.exited = True
        if usage is None or not self.started:
            return None
        if not self._got_message:
            self._idle += usage.slept - self._slept
        self._slept, self._got_message = usage.slept, False
        return self._exceeded(usage.cpu, usage.memory, usage.threads)

    def _charged(self, cpu: float) -> float:
        refunded = self._refunded
        if self._serializing_since is not None:
            cap = self._job.max_result * _SERIALIZING_SECONDS_PER_BYTE
            refunded += min(max(0, cpu - self._serializing_since), cap)
        slept = max(self._slept, self._announced_sleep) if self._job.charge_sleep else 0
        return max(0, cpu - self._cpu_at_start - refunded) + slept

    def _exceeded(self, cpu: float, memory: int, threads: int) -> Stop | None:
        limits = self._limits
        if (
            self._charged(cpu) > limits.stop_after
            or self._idle > _IDLE_TIMEOUT_FACTOR * limits.seconds
        ):
            return Stop.TIME
        if memory > limits.memory_mb << 20:
            return Stop.MEMORY
        if threads > MAX_THREADS:
            return Stop.THREADS
        if folders.is_overfull(self._process.folder, self._job.inputs):
            return Stop.DISK
        return None
