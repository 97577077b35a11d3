"""The hash of a student's code, which stored decisions and release codes depend on."""

from made_up_notebooks import code, markdown, notebook, stream

from grader.intake.notebooks import code_of
from grader.model.results import ExerciseResult, SubmissionResult
from grader.review.work_hash import work_hash

SOURCES = [
    "%matplotlib inline\nimport os\nnames = !ls\nif names:\n    !echo hi",
    "%%writefile a.py\nx = 1\n",
    "  %time y = 7\n  z = (7\n     % 2)\n  len?",
    "from IPython.display import display\nz = 1 \\\n  != 2",
]


def hash_of(*saved):
    text = notebook(*saved)
    source, cells = code_of(text)
    exercise = ExerciseResult(source=source, notebook=text, cells=cells)
    return work_hash(SubmissionResult("ada", (), exercises=(exercise,)))


def test_a_notebook_keeps_the_hash_that_the_last_release_stored():
    assert hash_of(*map(code, SOURCES)) == "7e068ebf4f5f56d0cf9928722703910e"


def test_only_changed_code_is_changed_work():
    first = hash_of(code("%run a.py"))
    assert hash_of(markdown("Hello"), code("%run a.py", stream("1"))) == first
    assert hash_of(code("%run b.py")) != first
