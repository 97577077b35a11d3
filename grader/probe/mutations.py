"""Moved to `assignment/mutations.py`. Only `cli/verify.py` still imports this."""

from grader.assignment.mutations import Mutant as Mutant
