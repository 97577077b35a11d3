"""The sandbox's inputs: a `Program` (a compiled submission) and a `Job` (one case's settings)."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from grader.model.listing import Listing
from grader.sandbox.cells import NotebookRun


class PytestSetup(Struct, frozen=True):
    """How a guest starts pytest. A fork server that has started it holds nothing more than this."""

    config_file: str = ""  # such as "pytest.ini"
    config: bytes = b""
    has_hooks: bool = False  # A conftest.py has hooks, so it must be loaded before the session is.


class Program(Struct, frozen=True):
    """A compiled submission, and the rules that it runs under. It serves for many cases."""

    main_file: str
    # Marshalled code by file name, the main file first. The grader never loads it. A further
    # module that doesn't compile is here as source, and fails only if it is imported.
    code: Mapping[str, bytes | str]
    listing: Listing
    provided: Mapping[str, bytes | None] = {}  # None: built-in `images`
    imports: frozenset[str] | None = None  # None allows any
    banned: frozenset[str] = frozenset()
    warn: frozenset[str] = frozenset()  # the rules that only give a warning
    libraries: Sequence[str] = ()  # imported before the clock starts
    standard_modules: Sequence[str] = ()  # the same, from the standard library
    paths: Mapping[str, str] = {}  # for a debugger: where each file is
    data_files: Mapping[str, bytes] = {}  # the student's, by their path from the main file's folder
    # If set, the guest runs a teacher's tests. It may then start programs, confined as it is.
    pytest: PytestSetup | None = None
    # If set, the guest runs its cells in place of the main file, and may start programs too.
    notebook: NotebookRun | None = None

    @property
    def filenames(self) -> list[str]:
        """The names that the files were compiled under."""
        return [self.paths.get(file, file) for file in self.code]


class Job(Struct, frozen=True):
    """The inputs and settings of one case."""

    inputs: Mapping[str, bytes] = {}  # A folder's name ends in "/".
    outputs: Sequence[str] = ()  # the files and folders that are read afterwards
    stdin: str | None = None  # None: reading from it ends the case
    argv: Sequence[str] = ()
    decoded: Mapping[bytes, list[bytes]] = {}  # input images' RGB rows
    max_result: int = 1 << 20  # bytes, for each message
    max_printed: int = 0  # bytes that are kept for comparing; 0 if printing is only shown
    compare_prompts: bool = False
    # Input arrives a line at a time, and standard error counts as printed text.
    as_terminal: bool = False
    stop_at_end_of_input: bool = False  # With `as_terminal`, reading past `stdin` ends the case.
    charge_sleep: bool = True
    watch_recursion: bool = False  # End the case as soon as it recurses.
    is_traced: bool = False  # the second run of a failed case
    may_predict: bool = True  # A world may be predicted, as `kinds/cycles.py` explains.
    in_batch: bool = False  # The process may be reused between cases.
