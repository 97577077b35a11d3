"""Keeps a guest's clock, and holds it to its limits. A `Session` consults this as it waits."""

import json
from time import monotonic

from grader.common.errors import GraderError
from grader.model.limits import Limits
from grader.sandbox import folders
from grader.sandbox.jobs import Job
from grader.sandbox.launcher import Process
from grader.sandbox.outcomes import Stop

MAX_THREADS = 128
TICK = 0.01
_FIRST_LOOK = 0.04  # Most cases are over by then, and looking would only slow them.
# Where sleep is not charged, a guest may still block only for this many times its limit.
_IDLE_LIMITS = 5
# Packing a result is the grader's work, but only the guest can say when it begins. So that a
# false word buys no time, no more is refunded than the slowest packing of that result would take.
_PACKING_SECONDS_PER_BYTE = 1.5e-6
_SMALLEST_REFUND = 0.001


class Supervisor:
    """Watches one guest from outside."""

    def __init__(self, process: Process, job: Job, limits: Limits) -> None:
        self.started = False
        self.exited = False
        self._process = process
        self._job = job
        self._limits = limits
        self._cpu_at_start = 0.0
        self._packing_since: float | None = None
        self._refunded = self._slept = self._idle = 0.0
        self._announced_sleep = 0.0
        self._heard_from = False
        self._next_look = monotonic() + _FIRST_LOOK
        self._deadline = monotonic() + limits.backstop

    def start(self, cpu: float) -> None:
        """The guest is set up, having used `cpu` seconds, and student code comes next."""
        self.started = True
        self._cpu_at_start = cpu
        self._process.start_clock()

    def start_packing(self, cpu: float) -> None:
        self._packing_since = cpu

    def add_sleep(self, seconds: float) -> None:
        """The guest says that it has slept. A false word can only add to its own time."""
        self._announced_sleep += max(0, seconds)

    def heard(self, message: object) -> None:
        """The guest has replied or asked, so it is not blocked, and any packing is over."""
        self._heard_from = True
        if self._packing_since is None:
            return
        packing = self._process.cpu() - self._packing_since
        self._packing_since = None
        if packing > _SMALLEST_REFUND:
            self._refunded += min(packing, len(json.dumps(message)) * _PACKING_SECONDS_PER_BYTE)

    def excuse(self, seconds: float) -> None:
        """The grader itself took this long, which says nothing of how busy the machine is."""
        self._deadline += seconds

    def seconds(self) -> float:
        """The time that the case is charged for so far."""
        return self._charged(self._process.cpu()) if self.started else 0

    def patience(self) -> float:
        """How long the session may wait before it has to `look` again."""
        return 0 if self.exited else max(TICK, self._next_look - monotonic())

    def look(self) -> Stop | None:
        """The limit that the guest has passed, if any. Call it often: sleep is sampled."""
        now = monotonic()
        if now < self._next_look:
            return None
        self._next_look = now + TICK
        if now > self._deadline:
            raise GraderError(
                f"the case got too little of a processor in {self._limits.backstop:.0f} s. "
                "Grade again when the machine is less busy"
            )
        usage = self._process.sample()
        if usage is None:
            self.exited = True
        if usage is None or not self.started:
            return None
        if not self._heard_from:
            self._idle += usage.slept - self._slept
        self._slept, self._heard_from = usage.slept, False
        return self._exceeded(usage.cpu, usage.memory, usage.threads)

    def _charged(self, cpu: float) -> float:
        refunded = self._refunded
        if self._packing_since is not None:
            most = self._job.max_result * _PACKING_SECONDS_PER_BYTE
            refunded += min(max(0, cpu - self._packing_since), most)
        slept = max(self._slept, self._announced_sleep) if self._job.charge_sleep else 0
        return max(0, cpu - self._cpu_at_start - refunded) + slept

    def _exceeded(self, cpu: float, memory: int, threads: int) -> Stop | None:
        limits = self._limits
        if self._charged(cpu) > limits.stop_after or self._idle > _IDLE_LIMITS * limits.seconds:
            return Stop.TIME
        if memory > limits.memory_mb << 20:
            return Stop.MEMORY
        if threads > MAX_THREADS:
            return Stop.THREADS
        if folders.is_overfull(self._process.folder, self._job.inputs):
            return Stop.DISK
        return None
