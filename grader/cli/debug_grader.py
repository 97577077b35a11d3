"""The grader process of `grader check --debug`. Its parent, `debugging.py`, runs the submission.

The two share a scratch folder, whose path is this program's one argument.
"""

import os
import pickle
import signal
import sys
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from grader.common.language import _
from grader.model.assignment import Case
from grader.model.judgement import Verdict
from grader.model.submission import Work
from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner
from grader.sandbox.attached import AttachedProcess

# The names in the scratch folder.
REQUEST = "request"
FOLDER = "folder"  # the case's working folder
PRINTED = "printed"
VERDICT = "verdict"


class Request(Struct, frozen=True):
    """The case to run. `paths` says where each of the student's files is on the disk."""

    config: GradingConfig
    work: Work
    case: Case
    paths: dict[str, str]


def main(scratch: Path) -> int:
    """Drive the guest through the case, write the verdict, and return the exit status."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the debugger.
    request: Request = pickle.loads((scratch / REQUEST).read_bytes())
    guest = AttachedProcess(scratch / FOLDER, scratch / PRINTED, os.dup(1), os.dup(0))
    os.dup2(2, 1)  # What a teacher's hook prints must not reach the guest as a request.
    with closing(CaseRunner(request.config, guest, request.paths)) as runner:
        judged = runner.grade(request.work, request.case)
    passes = [judgement for judgement in judged.results.values() if judgement.passed]
    if passes:
        message = passes[0].message or _("That is the expected result.")
    else:
        message = judged.result().message
    (scratch / VERDICT).write_text(f"{judged.result().input}\n{message}".strip(), "utf-8")
    if judged.verdict is Verdict.ERROR:
        return 3
    return 0 if passes else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
