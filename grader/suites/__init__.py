"""Grades with a teacher's own pytest, unittest and doctest files, unchanged. See docs/tests.md.

`suite.py` reads the files, `collection.py` lists their tests, and `split.py` divides them into
public and hidden. `running.py` runs tests in the sandbox, `decoys.py` checks the passes, and
`wording.py` words the failures. `kinds/tests.py` ties these to the engine.
"""
