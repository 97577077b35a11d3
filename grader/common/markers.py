"""The names that identify a folder as an assignment, a results folder or an environment."""

ASSIGNMENT_MARKER = "assignment.toml"
RESULTS_MARKER = ".grader"
# A search for a student's or a teacher's files skips any folder that contains one of these.
SKIPPED_FOLDER_MARKERS = ASSIGNMENT_MARKER, RESULTS_MARKER, "pyvenv.cfg", "conda-meta"
