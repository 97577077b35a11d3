"""`Kind`, the base class of every kind of exercise, and the optional protocols that one may add.

`program.py` is the shortest example. `editing.py` has two more protocols, for the teacher's tools.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

from msgspec import Struct

from grader.assignment import schema
from grader.assignment.case_files import CaseFiles
from grader.assignment.scripts import Scripts
from grader.model.assignment import Case, Exercise, Expected, Rules
from grader.model.judgement import Judgement
from grader.model.observed import Observed
from grader.model.tables import Table
from grader.sandbox import Job, Program, Sandbox, Session
from grader.sandbox.launcher import Launcher

if TYPE_CHECKING:
    from PIL import Image

    from grader.explain.targets import Target
    from grader.explain.trace import Trace
    from grader.notebooks.model import NotebookTests


class Built(Struct, frozen=True):
    """What a kind reads from a [[case]] table. Most fields become those of the `Case`."""

    details: Any  # It must be picklable.
    # These three are hashed into `Case.digest`, together with the case's files.
    given: object = None  # the rest of the case's input, in types that TOML has
    function: str | None = None
    scripts: Mapping[str, str] = {}
    digest: str = ""  # If set, it is used in place of that hash.
    run_digest: str = ""
    arguments: tuple[Any, ...] = ()
    libraries: tuple[str, ...] = ()
    required_names: Sequence[str] = ()
    further_files: Sequence[str] = ()


class Kind(ABC):
    """A type of test case, such as a function call or a program run.

    The loader makes an instance for each exercise, to build its cases. Each worker makes another,
    to run them. That worker may be on another machine, without the assignment's files.
    """

    name: ClassVar[str]
    Keys: ClassVar[type[Table]] = Table  # its own top-level keys in assignment.toml
    CaseKeys: ClassVar[type[schema.Case]] = schema.Case  # the keys of its [[case]] tables
    runs_as_main: ClassVar[bool] = False  # whether `if __name__ == "__main__":` blocks run

    def __init__(self, exercise: Exercise, scripts: Scripts) -> None:
        self.exercise = exercise
        self.scripts = scripts
        own = {k: v for k, v in exercise.kind_keys.items() if k in self.Keys.key_names()}
        self.keys: Any = schema.validate(self.Keys, own)

    @abstractmethod
    def claims(self, table: Mapping[str, Any]) -> bool:
        """Whether this [[case]] table is of this kind."""

    @abstractmethod
    def build(self, table: Any, files: CaseFiles) -> Built:
        """Read a `CaseKeys` table, and add to `files` any that the kind's own keys name."""

    def ignored_modules(self) -> Iterable[str]:
        """The student's modules that are neither run nor checked against the rules."""
        return ()

    def own_code(self, case: Case) -> str:
        """The teacher's Python that `observe` runs beside the student's, if any."""
        return ""

    def job(self, case: Case, default: Job) -> Job:
        """The settings that the case's process starts with."""
        return default

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        """Drive the session, and add the steps and their outputs to `observed`.

        The runner adds the output files. `expected` is None while the reference is recorded.
        Never send its outputs to the session. Every kind needs this, unless it `RunsTogether`.
        """
        raise NotImplementedError


class Recorded(ABC):
    """A kind whose outputs are compared with a recording of the reference's."""

    @abstractmethod
    def validate_reference(self, case: Case, reference: Observed) -> str:
        """Why the reference's run can't be the case's expected result, or "" if it can."""

    def validate_recording(self, case: Case, recorded: Mapping[str, Expected]) -> None:
        """Raise AssignmentError if the case can't be graded, given the runs of all the cases."""
        return


class SelfJudging(ABC):
    """A kind in which the teacher's own code, such as a world or a test, decides the verdict."""

    @abstractmethod
    def validate_cases(self, cases: list[Case]) -> Iterable[str]:
        """Raise AssignmentError if these cases can't be run. Returns warnings."""

    @abstractmethod
    def given_modules(self) -> Iterable[str]:
        """The modules that it gives the submission, which the rule on imports must allow."""


class Scripted(SelfJudging):
    """A kind that runs a teacher's script in the grader's own process."""

    @abstractmethod
    def script_files(self) -> dict[str, str]:
        """The scripts' paths, by the top-level key that names each."""

    @abstractmethod
    def explain(self, failure: Judgement, draw: bool) -> Judgement:
        """Add the script's description to the failure of the case that was just observed."""

    @abstractmethod
    def frames(self, case: Case) -> "Iterator[Callable[[], Image.Image]] | None":
        """For a replay of that case: what draws the state before any call, and after each."""


class BatchContext(Struct, frozen=True):
    """What `RunsTogether.observe_together` needs to run one submission."""

    program: Program
    rules: Rules
    sandbox: Sandbox
    launcher: Launcher | None  # only under --debug
    time_scale: float
    is_graded: bool  # False for the teacher's own sources, such as the reference or a mutant
    max_timeouts: int | None = None  # The cases after this many timeouts may be skipped.


class RunsTogether(ABC):
    """A kind whose cases may depend on earlier ones, so that it runs a whole batch itself."""

    @abstractmethod
    def observe_together(self, cases: Sequence[Case], run: BatchContext) -> dict[str, Observed]:
        """Run cases that are all public or all hidden. Returns the results by case name."""


@runtime_checkable
class Retraces(Protocol):
    """A kind that `RunsTogether`, and can run failed public cases again with the tracer."""

    def retrace(
        self, failures: Sequence[tuple[Case, str]], run: BatchContext
    ) -> "dict[str, tuple[Trace, Target, str]]":
        """The first fields of a `Retraced`, for each case that fails with its message again."""


class Packed(Struct, frozen=True):
    """What a kind adds to the copy of an exercise in a kit or an autograder zip."""

    cases: list[Case]  # as they will be when the copy is loaded
    files: Mapping[str, bytes] = {}
    keys: Mapping[str, Any] = {}  # They replace all of the kind's top-level keys.


class Adjusts(ABC):
    """A kind that changes the exercise's own settings, once its cases are built."""

    @abstractmethod
    def adjusted(self) -> Exercise:
        """The exercise as every command is to see it."""


class FromNotebook(ABC):
    """A kind whose cases come with a teacher's notebook. The exercise must have its cases."""

    @abstractmethod
    def notebook_tests(self) -> "NotebookTests":
        """The questions, the data files and the notebook's name."""

    @abstractmethod
    def solution(self) -> str:
        """The solved notebook as .ipynb text, or ""."""

    @abstractmethod
    def students_notebook(self) -> bytes | None:
        """The teacher's notebook without solutions. Raises AssignmentError if one would be left."""

    @abstractmethod
    def with_notebook_settings(self) -> Exercise:
        """The exercise with what its notebook decides, such as the reference."""


class Summarized(ABC):
    """A kind that guesses the roles of a teacher's files."""

    @abstractmethod
    def summary(self) -> Iterable[str]:
        """Sentences about those guesses, so that the teacher can spot a wrong one."""


class CollectsCases(ABC):
    """A kind whose cases are in files of its own, and not in [[case]] tables."""

    @abstractmethod
    def collect_tables(self) -> Iterable[dict[str, Any]]:
        """A [[case]] table for each case in those files."""

    @abstractmethod
    def pack(self, cases: list[Case], for_students: bool) -> Packed:
        """The files and keys that a copy of the exercise needs for these cases."""

    @abstractmethod
    def secrets(self) -> Mapping[str, str]:
        """Text of the hidden cases that must not be in a kit, each with a name for the error."""


@runtime_checkable
class HasCaseCode(Protocol):
    """A kind whose cases are code, which may use more than their `required_names`."""

    def names_used(self, case: Case) -> Collection[str]:
        """Every identifier in the case's code, and in the teacher's code that it runs."""
