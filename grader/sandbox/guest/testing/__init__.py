"""Runs a teacher's tests in the guest, under real pytest. Start reading at `plugin.py`.

`grader/suites/running.py` is the grader's side. Once a student's code has run, replies from here
are untrusted. `grader/suites/records.py` has their schemas.
"""
