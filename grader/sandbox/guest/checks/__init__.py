"""Runs otter-grader's and nbgrader's checks in a guest that is running a notebook.

`grader/notebooks/check_runs.py` is the grader's side. Replies from here are untrusted.
"""

NOTE = "_noted"  # the builtin that `notebooks/operands.py` wraps around both sides of a comparison
UNSHADOWED = "_unshadowed"  # the builtin that `notebooks/shadowing.py` wraps around a name
ANSWER_STAR = "answer *"  # the key of each `from m import *` that may be part of an answer
