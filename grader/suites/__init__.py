"""Grades with a teacher's own pytest, unittest and doctest files, unchanged. See docs/tests.md.

Loading:  suite.py reads the files, collection.py lists their tests, tables.py makes cases of them.
Secrecy:  split.py decides which files are public, and stripping.py removes hidden tests from them.
Running:  grading.py grades one submission. It runs tests through running.py, checks the passes
          with decoys.py, and builds the messages with wording.py.
Feedback: assertions.py and sides.py describe a failed assertion. tracing.py finds where the
          explanation of a traced test starts.

`kinds/tests.py` connects this package to the rest of the grader.
"""
