"""The learning management systems (LMSs): how each names its download, and takes grades back.

To add one, write a module that defines `LMS` (see `interface.py`), and name it in `_MODULES`.
Intake then recognises its download, and `grader export` offers its gradebook.
"""

from importlib import import_module

from grader.lms.interface import Lms

# If two of them claim equally many names of a download, the earlier one wins.
_MODULES = "moodle", "blackboard", "brightspace", "gradescope", "canvas"


def registered() -> list[Lms]:
    """Every LMS that the grader knows."""
    return [import_module(f"grader.lms.{name}").LMS for name in _MODULES]
