"""`Observed`: the outputs of one run of one case. The reference's are stored as expected."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from grader.model.judgement import Judgement
from grader.model.listing import Place

Form = Literal["value", "printed", "exception", "file", "folder", "absent"]


class Output(Struct, frozen=True):
    """One output of a run, for a module in `grader.compare` to compare.

    | form      | content                                                  |
    | --------- | -------------------------------------------------------- |
    | value     | a value in its JSON form, which `values.decode` reads    |
    | printed   | text                                                     |
    | exception | the name of its class, or None if nothing was raised     |
    | file      | bytes                                                    |
    | folder    | the paths in it                                          |
    | absent    | a sentence that says why a file is not there             |
    """

    form: Form
    content: Any
    # The next three are only for messages, and are not recorded.
    subject: str = ""  # what the message calls it, such as "result" or "out.png"
    places: Sequence[Place] = ()  # the line that returned or raised it, or that printed each line
    remark: str = ""  # an exception's text or the value returned instead; if absent, a `Cause`
    # Variants of printed text. Each is None where it would be the same as `content`.
    with_prompts: str | None = None  # with the prompts given to `input()`. It is recorded.
    unprompted: str | None = None  # without each unfinished line that was followed by `input()`
    without_questions: str | None = None  # without only the questions among them. It is recorded.


class Step(NamedTuple):
    """Something that was run, as a student would type it, and the output that it gave, if any."""

    text: str
    output: str = ""  # a key of `Observed.outputs`


class Observed(Struct):
    """A kind of exercise fills this in as it drives a session, and the runner completes it."""

    outputs: dict[str, Output] = {}
    # The verdict, if there are no outputs to compare: a crash, or a game won.
    judgement: Judgement | None = None
    redefined: tuple[str, ...] = ()  # the builtins' names that the source defines for itself
    recursed: bool = False  # known only where the rules ask for recursion
    also_written: tuple[str, ...] = ()  # the files that the reference wrote, and nothing compares
    # How random generators were seeded again after the import: "fixed", or with the source's "own"
    # seeds. It is "" if they were not, or if the source drew no number.
    reseeded: str = ""
    as_main: bool = False  # A notebook's cells run as `__main__`. Older recordings imported them.

    # The rest is not recorded.
    steps: list[Step] = []
    # Each argument that the source changed, and whether the case looks at it afterwards.
    changed_arguments: dict[str, bool] = {}
    seconds: float = 0
    borderline: bool = False
    printed: str = ""  # as a terminal would have shown it
    # Where patterns judge the printed text: that text, and the line that should have matched.
    wrong_line: tuple[str, int] | None = None
    warnings: tuple[str, ...] = ()
    failed_cells: tuple[int, ...] = ()  # the numbers of a notebook's cells that raised or hung
    slow_cells: bool = False  # A notebook takes too long to be run again for a trace.
    cautions: tuple[str, ...] = ()  # warnings of a weak test, which `grader verify` prints

    @property
    def failure(self) -> str:
        """How the run failed by itself, such as "crashed: IndexError", or "" if it didn't."""
        if self.judgement is None or self.judgement.passed:
            return ""
        return f"{self.judgement.verdict}: {self.judgement.detail or self.judgement.cause}"

    @property
    def files(self) -> dict[str, bytes]:
        return {name: out.content for name, out in self.outputs.items() if out.form == "file"}

    def note_changed(self, argument: str, *, looked_at: bool) -> None:
        """Note that the source changed an argument, and whether the case then looks at it."""
        self.changed_arguments[argument] = looked_at

    def add_file(self, name: str, output: Output) -> None:
        """A file may be named like another output, such as "value". It is then "./value"."""
        self.outputs[f"./{name}" if name in self.outputs else name] = output
