"""Grades Jupyter notebooks, also with otter-grader's and nbgrader's tests. See docs/notebooks.md.

Reading:  reading.py finds out which tool the teacher's files are for. otter.py, otter_master.py and
          nbgrader.py turn them into the records of model.py, which are the same for both tools.
          data_files.py chooses the files that a run gets, and tables.py makes cases of the checks.
Running:  grading.py grades one notebook. placing.py puts the checks among its cells, check_runs.py
          and running.py run both in a guest, and wording.py builds the messages.
Marking:  answers.py finds a student's written answers to the manual questions.
Students: student_copy.py writes their notebook, with otter_copy.py and markers.py. copying.py
          writes the tests for their kit, and session.py makes a notebook of the cells they ran.

`kinds/notebook.py` connects this package to the rest of the grader.
"""
