"""`Kind`: what every kind of exercise provides. `call.py` is a short one to start from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from grader.assignment import fingerprint, schema
from grader.assignment.case_files import CaseFiles
from grader.assignment.scripts import Scripts
from grader.model.assignment import Case, Comparison, Exercise, Expected, Rules
from grader.model.judgement import Judgement
from grader.model.observed import Observed
from grader.model.tables import Table
from grader.sandbox import Job, Program, Sandbox, Session
from grader.sandbox.launcher import Launcher


class Built(Struct, frozen=True):
    """What a kind makes of a [[case]] table."""

    details: Any  # becomes `Case.details`, so it has to be something that pickle can send
    given: object  # all, beside files, that decides the reference's result, as TOML could say it
    function: str | None = None
    scripts: Mapping[str, str] = {}  # those that decide the result
    run_digest: str = ""  # becomes `Case.run_digest`


class Packed(Struct, frozen=True):
    """What a kind adds to the copy of an exercise in a kit or an autograder zip."""

    cases: list[Case]  # as they are when the copy is loaded
    files: Mapping[str, bytes] = {}
    keys: Mapping[str, Any] | None = None  # if given, they replace all its own top-level keys


class Together(Struct, frozen=True):
    """What a kind needs to run several cases of one submission by itself."""

    program: Program
    rules: Rules
    sandbox: Sandbox
    launcher: Launcher | None  # only under --debug
    time_scale: float
    is_graded: bool  # False for the teacher's own sources, such as the reference or a mutant
    most_timeouts: int | None = None  # It may leave out the cases after this many.


class Kind:
    """One way to exercise a submission.

    The loader makes one object for each exercise, to build its cases. Each worker makes another,
    to run them one at a time. That worker may be on another machine, with none of the files.
    """

    name: ClassVar[str]
    Keys: ClassVar[type[Table]] = Table  # its own top-level keys
    CaseKeys: ClassVar[type[schema.Case]] = schema.Case  # the keys of its [[case]] tables
    runs_as_main: ClassVar[bool] = False  # Do lines under the main guard run?
    needs_recording: ClassVar[bool] = True  # False if the run itself settles the verdict
    # True if a case may depend on those before it. It then has `observe_together`, not `observe`.
    runs_together: ClassVar[bool] = False

    def __init__(self, exercise: Exercise, scripts: Scripts) -> None:
        self.exercise = exercise
        self.scripts = scripts
        own = {k: v for k, v in exercise.kind_keys.items() if k in self.Keys.key_names()}
        self.keys: Any = schema.validate(self.Keys, own)

    # Loading an assignment

    def script_files(self) -> dict[str, str]:
        """The teacher's modules that it runs, as paths, by the key that names each."""
        return {}

    def claims(self, table: Mapping[str, Any]) -> bool:
        """Whether this [[case]] table is of this kind."""
        raise NotImplementedError

    def build(self, table: Any, files: CaseFiles) -> Built:
        """Read a table of `CaseKeys`. Files that only this kind knows of are added to `files`."""
        raise NotImplementedError

    def more_tables(self) -> Iterable[dict[str, Any]]:
        """[[case]] tables that the teacher needn't write, since this kind can find them."""
        return ()

    def check(self, cases: list[Case]) -> Iterable[str]:
        """Raise AssignmentError if these cases of its own can't be run. Returns warnings."""
        return ()

    def required_names(self, case: Case) -> Iterable[str]:
        """What a solution has to define, so that intake can tell it from other files."""
        return ()

    def further_files(self, case: Case) -> Iterable[str]:
        """Files beside the student's main one that the case uses, if they were handed in."""
        return ()

    # Handing it out

    def pack(self, cases: list[Case], for_students: bool) -> Packed:
        """What a copy needs for these cases, beyond their tables, inputs and the scripts."""
        return Packed(cases)

    def secrets(self) -> Mapping[str, str]:
        """Texts of hidden cases that no file in a kit may hold, each with a name for a message."""
        return {}

    def libraries(self, case: Case) -> Iterable[str]:
        """The libraries that a case itself imports, by their top-level names."""
        return ()

    # Running a case

    def allowed_imports(self) -> Iterable[str]:
        """Modules that it gives the submission, which the rule on imports must allow."""
        return ()

    def job(self, case: Case, usual: Job) -> Job:
        """What the case's process starts with."""
        return usual

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        """Drive the session, and note in `observed` the steps that were run and what they gave.

        Output files are the engine's to add. `expected` is None while the reference is recorded,
        and nothing of its outputs may be sent to the session.
        """
        raise NotImplementedError

    def observe_together(self, cases: Sequence[Case], run: Together) -> dict[str, Observed]:
        """Run cases that are all public or all hidden. Returns what each gave, by its name."""
        raise NotImplementedError

    def explain(self, failure: Judgement, draw: bool) -> Judgement:
        """Add what it knows to a failure of the case that it has just observed."""
        return failure

    def arguments(self, case: Case) -> list[Any]:
        """What a teacher's checker gets as `case.args`."""
        return []

    def shortcoming(self, case: Case, reference: Observed) -> str:
        """Why the reference's run can't be this case's expected result, if it can't."""
        return ""

    def check_recorded(self, case: Case, recorded: Mapping[str, Expected]) -> None:
        """Raise AssignmentError if the case can't be graded, given the runs of all the cases."""

    def digest(
        self, table: schema.Case, comparison: Comparison, built: Built, files: CaseFiles
    ) -> str:
        """A hash of all that decides what the reference gives on a case."""
        given = built.given
        recursive = self.exercise.rules.recursive
        # These options decide what is observed, so a change to one needs a new recording.
        options = comparison.printed, comparison.prompts, comparison.exit_status, comparison.checker
        usual = None, False, True, ""
        if table.stdin is not None or table.argv or recursive or options != usual:
            given = given, table.stdin, table.argv, recursive, options
        provides = self.exercise.provides
        return fingerprint.of_case(
            built.function, provides, built.scripts, given, files.outputs, files.inputs
        )
