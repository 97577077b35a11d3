"""Runs the submission as a program, with a case's `stdin` and `argv`."""

import shlex
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from grader.assignment import schema
from grader.assignment.case_files import CaseFiles
from grader.common import text
from grader.common.language import _
from grader.kinds import editing, outputs
from grader.kinds.base import Built, Kind, Recorded
from grader.model.assignment import Case
from grader.model.observed import Observed, Output, Step
from grader.sandbox import Job, Session


def command_step(file: str, case: Case) -> Step:
    """The command that a student would type to run the case."""
    command = shlex.join(["python", file, *case.argv])
    return Step(f"$ {text.shorten(command, 500)}")


class Program(Kind, Recorded):
    """The outputs are what is "printed", and the "exit status"."""

    name = "program"
    runs_as_main = True

    def claims(self, table: Mapping[str, Any]) -> bool:
        return any(key in table for key in ("stdin", "argv", "inputs", "outputs"))

    def build(self, table: schema.Case, files: CaseFiles) -> Built:
        return Built(details=None, given="program")

    def slots(self, table: editing.CaseTable, is_file: editing.IsFile) -> editing.Slots:
        return editing.Slots()

    def job(self, case: Case, default: Job) -> Job:
        return outputs.raise_stdout_limit(case, replace(default, stdin=case.stdin or ""))

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        observed.steps.append(command_step(self.exercise.file, case))
        status = session.run_as_program()
        if case.comparison.printed is not False:
            outputs.add_printed(session, observed)
        if case.comparison.exit_status:
            observed.outputs["exit status"] = Output("value", status, _("exit status"))

    def validate_reference(self, case: Case, reference: Observed) -> str:
        if not reference.outputs:
            return "the case compares nothing: neither printed text, the exit status nor a file"
        return outputs.validate_effects(case, reference)
