"""Runs student code in a sandboxed process, with limits that are enforced from outside it.

`Sandbox.open` gives a `Session`, which is how a kind of exercise talks to that process. The
process is called the guest, and `guest/` is the code that runs in it.
"""

from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import Job, Program
from grader.sandbox.sandbox import Sandbox
from grader.sandbox.session import Session, Stopped

__all__ = ["Isolation", "Job", "Program", "Sandbox", "Session", "Stopped"]
