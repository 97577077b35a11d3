"""Grades Jupyter notebooks, also with otter-grader's and nbgrader's tests. See docs/notebooks.md.

Reading:  reading.py finds out which tool the teacher's files are for. otter.py, otter_master.py and
          nbgrader.py turn them into the records of model.py, which are the same for both tools.
"""
