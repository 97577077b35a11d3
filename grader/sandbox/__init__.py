"""One case in one fresh, confined process, which is timed and stopped from outside."""

from grader.sandbox.box import Sandbox
from grader.sandbox.isolation import Isolation
from grader.sandbox.jobs import Budget, Job, Program, Referee, Reply

__all__ = ["Budget", "Isolation", "Job", "Program", "Referee", "Reply", "Sandbox"]
