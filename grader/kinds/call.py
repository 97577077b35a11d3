"""Calls one of the submission's functions, with the arguments that a case lists in `args`."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from msgspec import Struct

from grader.assignment import schema
from grader.assignment.case_files import CaseFiles
from grader.common.errors import AssignmentError
from grader.common.language import _
from grader.compare.showing import show_long
from grader.kinds import editing, outputs
from grader.kinds.base import Built, Kind, Recorded
from grader.model.assignment import Case, Expected
from grader.model.observed import Observed, Step
from grader.model.tables import Table
from grader.sandbox import Job, Session

_PRINTING_CAUTION = (
    "the reference prints, which nothing compares. In [compare], set `printed = true`, or "
    "`printed = false` if that is no part of the exercise"
)


def _function_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f'{name!r} is not the name of a function. Write it alone, as in "area"')
    return name


FunctionName = Annotated[str, _function_name]


class CallKeys(Table):
    """This kind's top-level keys in assignment.toml."""

    function: FunctionName | None = None


class CallCase(schema.Case):
    """This kind's keys in a [[case]] table."""

    function: FunctionName | None = None
    args: list[Any] = []
    raises: schema.Identifier | None = None


class CallDetails(Struct, frozen=True):
    """The call to make. File arguments are already replaced by their working-folder names."""

    function: str
    args: tuple[object, ...]
    raises: str | None


class Call(Kind, Recorded):
    """The case's one output is "value": what the function returns, or raises."""

    name = "call"
    Keys = CallKeys
    CaseKeys = CallCase

    def claims(self, table: Mapping[str, Any]) -> bool:
        if "args" in table or "function" in table:
            return True
        return bool(self.keys.function) and "stdin" not in table and "argv" not in table

    def build(self, table: CallCase, files: CaseFiles) -> Built:
        function = table.function or self.keys.function
        if not function:
            raise AssignmentError(
                'it has `args`, so name the function at the top, as in function = "area"'
            )
        args = tuple(files.place_arguments(table.args))
        given = (args, table.raises) if table.raises else args
        details = CallDetails(function, args, table.raises)
        return Built(details, given, function, arguments=args, required_names=[function])

    @staticmethod
    def map_inputs(table: editing.CaseTable, rename: Callable[[str], str]) -> dict[str, Any]:
        return (
            {"args": editing.map_file_arguments(table["args"], rename)} if "args" in table else {}
        )

    def slots(self, table: editing.CaseTable, is_file: editing.IsFile) -> editing.Slots:
        return editing.argument_slots(table, table.get("function", self.keys.function), is_file)

    def job(self, case: Case, default: Job) -> Job:
        return outputs.raise_stdout_limit(case, default) if case.comparison.printed else default

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        call: CallDetails = case.details
        key = "raised" if call.raises else "value"
        shown = f"{call.function}({', '.join(map(show_long, call.args))})"
        observed.steps.append(Step(f">>> {shown}", key))
        if expected is not None and outputs.is_idle(expected):
            self.validate_recording(case, self.exercise.expected)
        if expected is None:
            session.load()
            printed_by_import = session.printed.shown()
        else:
            session.load_later()
        may_draw = outputs.start_drawing(case, session, expected)
        with outputs.reseeded(session, observed, expected):
            result = session.call(
                call.function, list(call.args), catch=bool(call.raises), watch=expected is None
            )
        subject = call.function if call.raises or result.value is None else _("result")
        observed.outputs[key] = outputs.of_result(result, subject, call.raises)
        if may_draw:
            outputs.add_drawn(session, observed, expected)
        for index in result.changed_arguments:
            observed.note_changed(f"argument {index + 1} of {call.function}", looked_at=False)
        if case.comparison.printed:
            outputs.add_printed(session, observed)
        elif expected is None and case.comparison.printed is None and outputs.is_idle(observed):
            session.finish()
            if session.printed.shown() != printed_by_import and not case.outputs:
                observed.cautions += (_PRINTING_CAUTION,)

    def validate_reference(self, case: Case, reference: Observed) -> str:
        problem = outputs.validate_raises(reference, case.details.raises)
        return problem or outputs.validate_effects(case, reference)

    def validate_recording(self, case: Case, recorded: Mapping[str, Expected]) -> None:
        """Some case must fail an empty function. A kit is exempt, as that case may be hidden."""
        call: CallDetails = case.details
        may_have_effects = any(isinstance(arg, list | dict | str) for arg in call.args)
        uses = (each for each in self.exercise.cases if call.function in repr(each.details))
        runs = (recorded.get(each.name) for each in uses)
        is_idle = all(run and outputs.is_idle(run.reference) for run in runs)
        if may_have_effects and is_idle and self.exercise.reference:
            raise AssignmentError(
                f"every case of {call.function} expects None and nothing else, so a submission "
                "that does nothing would pass. Write a `code` case that makes the call and then "
                "looks at what it did, as in `numbers` or `os.path.exists(name)`"
            )
