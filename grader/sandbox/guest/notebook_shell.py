"""IPython's shell, set up for a guest: it has no screen and no history file.

Every cell is compiled under the main file's name, with the line numbers that it has among the
joined cells. So tracebacks, stack dumps and the course's rules treat a notebook as any other file.
"""
# mypy: allow-untyped-calls

import ast
import atexit
import linecache
import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import LSString, SList
from traitlets.config import Config

from . import shell_commands

# The body of a cell that starts with one of these is Python.
_PYTHON_MAGICS = "%%time", "%%timeit", "%%capture", "%%prun"
_WRITING_MAGICS = "%%writefile", "%%file"


class _Compiler(CachingCompiler):
    """Gives code the file name and the line numbers of the cell that is running."""

    filename = "<case>"
    cell = ""
    first_line = 1
    end_line: int | None = None  # The statements that reach this line are left out.

    def cache(self, *_args: Any, **_kwargs: Any) -> str:
        return self.filename

    def ast_parse(self, source: str, filename: str = "", symbol: str = "exec") -> ast.AST:
        # `source` may be only a part of the cell, as for `%time f()`. Blank lines put it in place.
        source = source.lstrip("\n")
        opening = source.partition("\n")[0].strip()
        start = self.cell.find(opening)
        if start < 0:
            start = len(self.cell) - len(self.cell.lstrip())
        padding = "\n" * (self.first_line - 1 + self.cell.count("\n", 0, start))
        tree: Any = super().ast_parse(padding + source, self.filename, symbol)
        if self.end_line is not None:
            tree.body = [each for each in tree.body if each.end_lineno < self.end_line]
        return tree  # type: ignore[no-any-return]

    def __call__(self, source: Any, _filename: str, symbol: str, **options: Any) -> Any:  # type: ignore[override]
        return super().__call__(source, self.filename, symbol, **options)


class _DisplayHook(DisplayHook):
    """Keeps a cell's last value, and does not spend time on formatting it."""

    shell: Any

    def __call__(self, result: object = None) -> None:
        if result is not None:
            self.shell.user_ns["_"] = result
            self.fill_exec_result(result)


class _DisplayPublisher(DisplayPublisher):
    """`display` prints plain text."""

    def clear_output(self, wait: bool = False) -> None:
        """IPython's own would print a terminal's escape codes."""


class Shell(InteractiveShell):
    """Runs cells. It stores a cell's exception, where Jupyter would show it."""

    compile: Any
    display_formatter: Any
    magics_manager: Any
    _error: BaseException | None = None

    def attach(self, module: ModuleType, source: str) -> None:
        """Run the following cells in `module`. `source` is the notebook's joined cells."""
        self.user_module, self.user_ns = module, vars(module)
        self.ns_table.update(user_global=self.user_ns, user_local=self.user_ns)
        self.compile.reset_compiler_flags()
        self._lines = source.splitlines(keepends=True)
        self.init_user_ns()

    def init_user_ns(self) -> None:
        """%reset calls this too."""
        super().init_user_ns()
        for name in "open", "exit", "quit":  # IPython's own would get round a ban or a test's mock.
            del self.user_ns[name]

    def run(
        self, cell: str, filename: str, first_line: int = 1, end_line: int | None = None
    ) -> tuple[object, BaseException | None]:
        """Run a cell. Returns the value of its last expression, and its exception."""
        vars(self.compile).update(
            cell=cell, filename=filename, first_line=first_line, end_line=end_line
        )
        if not filename.startswith("<"):  # for inspect.getsource
            linecache.cache[filename] = 0, None, self._lines, filename
        self._error = None
        result = self.run_cell(cell)
        error, self._error = result.error_before_exec or result.error_in_exec or self._error, None
        if pyplot := sys.modules.get("matplotlib.pyplot"):  # as Jupyter's inline backend does
            pyplot.close("all")
        finder = sys.path_importer_cache.get(os.getcwd())
        if isinstance(finder, FileFinder):  # The cell may have written a module.
            finder.invalidate_caches()
        return result.result, error

    def safe_execfile_ipy(self, fname: Any, *_args: Any, **_kwargs: Any) -> None:
        """For `%run other.ipynb`. The grader has put that notebook's joined cells in the file."""
        source, outer = Path(fname).read_text("utf-8"), dict(vars(self.compile))
        vars(self.compile).update(
            cell=source, filename=os.path.relpath(fname), first_line=1, end_line=None
        )
        try:
            self.run_cell(source).raise_error()
        finally:
            vars(self.compile).update(outer)

    def showtraceback(self, exc_tuple: Any = None, *_args: Any, **_kwargs: Any) -> None:
        """Magics such as %%capture and %run report an exception only through this."""
        self._error = self._error or (exc_tuple or sys.exc_info())[1]

    def showsyntaxerror(self, *_args: Any, **_kwargs: Any) -> None:
        self.showtraceback()

    showindentationerror = showsyntaxerror

    def system(self, cmd: str) -> None:
        """For `!command`, and for magics such as %mkdir and %pip."""
        self.run_script("", self.var_expand(cmd, depth=1))

    def run_script(self, _options: str, script: str) -> None:
        """For %%bash and %%sh."""
        print(shell_commands.run(script, "".join(self._lines)), end="")

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> Any:
        """For `lines = !command`."""
        output = shell_commands.run(self.var_expand(cmd, depth=depth + 1), "".join(self._lines))
        return SList(output.splitlines()) if split else LSString(output)

    def _tee(self, channel: str) -> Any:
        """IPython 9 would keep all that is printed, for a history that nobody reads."""
        return nullcontext()

    def enable_gui(self, gui: object = None) -> None:
        """There is no screen."""

    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        return None, "agg"

    # These would write to the home folder, or change `sys.path` and `sys.modules`.

    def init_ipython_dir(self, ipython_dir: object) -> None:
        self._trait_values["ipython_dir"] = os.devnull

    def init_profile_dir(self, profile_dir: object) -> None:
        self._trait_values["profile_dir"] = SimpleNamespace(location=os.devnull)

    def init_virtualenv(self) -> None:
        pass

    def init_sys_modules(self) -> None:
        pass

    db: Any = {}  # for %store and %cd


@cache
def shell() -> Shell:
    """The process's one shell. Building it starts no thread, and opens no file or event loop."""
    config = Config()
    config.HistoryManager.enabled = False
    config.HistoryManager.hist_file = ":memory:"
    config.PlainTextFormatter.pprint = False
    built: Shell = Shell.instance(
        config=config,
        colors="nocolor",
        compiler_class=_Compiler,
        displayhook_class=_DisplayHook,
        display_pub_class=_DisplayPublisher,
    )
    built.display_formatter.active_types = ["text/plain"]
    built.set_hook("show_in_pager", lambda *_args, **_kwargs: None)  # for `len?`
    for name in "bash", "sh":
        built.find_cell_magic(name)  # IPython loads its own late, and they would replace these.
        built.magics_manager.magics["cell"][name] = built.run_script
    atexit.unregister(built.atexit_operations)
    # Python would otherwise import these for each student, or say how to leave IPython.
    built.find_line_magic("matplotlib")
    warnings.filterwarnings("ignore", "To exit: use")
    built.run_cell("pass")
    return built


def as_python(cell: str) -> str:
    """The cell as Python with the same number of lines, for the course's rules. It is not run.

    A cell with a syntax error can't run, so it is left blank.
    """
    line_count = cell.count("\n")
    code = cell.lstrip("\n")
    header, _newline, body = code.lstrip().partition("\n")
    magic, *arguments = header.split() or [""]
    is_module = magic in _WRITING_MAGICS and any(each.endswith(".py") for each in arguments)
    if magic in _PYTHON_MAGICS or is_module:
        code = body.lstrip("\n")
    padding = "\n" * (line_count - code.count("\n"))
    try:
        with warnings.catch_warnings(action="ignore"):
            code = _parsable(code)
    except Exception:
        code = ""
    code = padding + code
    return code + "\n" * (line_count - code.count("\n"))


def _parsable(code: str) -> str:
    """The code, with IPython's syntax translated if it has any. Raises if it doesn't parse."""
    try:
        ast.parse(code)
    except SyntaxError:
        code = TransformerManager().transform_cell(code)
        ast.parse(code)
    return code


class _Stub(ModuleType):
    """A module, or any member of one, that accepts every call and does nothing."""

    def __getattr__(self, name: str) -> "_Stub":
        if name.startswith("_"):
            raise AttributeError(name)
        return _Stub(f"{self.__name__}.{name}")

    def __call__(self, *_args: object, **_kwargs: object) -> "_Stub":
        return self


class _StubFinder:
    """Imports the named packages, and any module in them, as stubs."""

    def __init__(self, names: Iterable[str]) -> None:
        self._prefixes = tuple(f"{name}." for name in names)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_parent = any(prefix.startswith(f"{name}.") for prefix in self._prefixes)
        if f"{name}.".startswith(self._prefixes) or (is_parent and not self._exists(name)):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Stub(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass

    def _exists(self, name: str) -> bool:
        return any(each.find_spec(name, None) for each in sys.meta_path if each is not self)


@cache
def install_stubs(names: tuple[str, ...]) -> None:
    sys.meta_path.insert(0, _StubFinder(names))
