"""Runs a teacher's tests in the guest, under real pytest. `plugin.py` is the place to start.

The grader's end is `grader/suites/running.py`. It believes nothing that comes from here, once a
student's code has run.
"""
