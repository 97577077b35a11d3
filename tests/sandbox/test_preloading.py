"""A fork server imports a program's libraries once, whichever they are, if that is safe."""

import sys
from contextlib import closing

import pytest
from support import needs_kernel, write

from grader.model.limits import Limits
from grader.model.listing import Listing
from grader.sandbox import Isolation, Job, Program, Sandbox, forking
from grader.sandbox.import_order import modules_to_preload
from grader.sandbox.session import Stopped

pytestmark = needs_kernel

NOTES_IMPORTER = "import os\nimporter = os.getpid()\n"
# It notes what it could do as it was imported.
LIBRARY = """
import signal, socket, threading
calls, local = [], threading.local()
local.value = "kept"
signal.signal(signal.SIGUSR2, signal.SIG_IGN)  # Only a main thread may.
print("Welcome" * 20_000)
open("cache.txt", "w").close()
refused = []
for attempt in lambda: open({secret!r}).close(), lambda: socket.socket().close():
    try:
        attempt()
    except (PermissionError, FileNotFoundError):
        refused.append(True)
"""
UNSAFE = {
    "thread": "import _thread, time\n_thread.start_new_thread(time.sleep, (5,))",
    "file": "data = open(__file__)",
    "memory": "import mmap\nshared = mmap.mmap(-1, 10)",
    "folder": "import tempfile\nscratch = tempfile.mkdtemp()",
    "process": "try:\n    os.fork() or os._exit(0)\nexcept PermissionError:\n    pass",
}


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    files = {f"unsafe_{name}.py": source for name, source in UNSAFE.items()}
    files |= {f"made_up/{name}.py": "" for name in "abc"}
    files["made_up/__init__.py"] = LIBRARY.format(secret=str(tmp_path / "secret.txt"))
    files["broken.py"] = "import made_up\nmade_up.calls.append('broken')\nraise ValueError"
    files |= {"patching.py": "import made_up\nmade_up.calls.append('patched')", "zlast.py": ""}
    site = write(tmp_path / "site-packages", {n: NOTES_IMPORTER + s for n, s in files.items()})
    write(tmp_path, {"secret.txt": "42"})
    monkeypatch.setattr(sys, "path", [str(site), *sys.path])

    def evaluate(expression, *libraries):
        source = f"import os, made_up\nfrom sys import modules\ndef f():\n    return {expression}"
        code = sandbox.compile({"a.py": source})
        program = Program("a.py", code, Listing(source), libraries=["made_up", *libraries])
        with sandbox.open(program, Job(), Limits(5, 100)) as session:
            session.load()
            try:
                return session.call("f", []).value
            except Stopped:
                raise AssertionError(session.ending) from None

    with closing(Sandbox(Isolation.detect())) as sandbox:
        yield evaluate


def test_it_is_imported_once_under_confinement_and_cases_share_nothing(evaluate):
    look = "[made_up.importer == os.getppid(), made_up.refused, os.listdir(), made_up.local.value]"
    assert evaluate(look) == [True, [True, True], [], "kept"]
    evaluate("made_up.calls.append(1)")
    assert evaluate("made_up.calls") == []
    others = [], ["made_up.a"], ["zlast", "made_up.b", "made_up.no_such_module"]
    assert len({evaluate("made_up.importer", *more) for more in others}) == 1


def test_a_submission_gets_nothing_that_only_another_imported(evaluate, monkeypatch):
    monkeypatch.setattr(forking, "_MAX_BRANCHES", 3)  # so that some are closed, and made again
    look = "[name for name in 'abc' if hasattr(made_up, name)]"
    for name in "abca":
        assert evaluate(look, f"made_up.{name}") == [name]
    assert evaluate(look) == []
    assert evaluate("made_up.calls", "patching") == ["patched"]
    assert evaluate("made_up.calls", "broken") == ["broken"]
    assert evaluate("made_up.calls") == []


@pytest.mark.skipif(not Isolation.detect().landlock, reason="A jail has no /proc to look for.")
def test_a_library_can_read_its_own_memory_map_and_no_more(evaluate, tmp_path):
    assert evaluate("'[stack]' in open('/proc/self/maps').read()") is True
    for path in "f'/proc/{os.getppid()}/status'", repr(str(tmp_path / "secret.txt")):
        with pytest.raises(AssertionError, match="PermissionError"):
            evaluate(f"open({path}).read()")


def test_a_library_that_is_unsafe_to_fork_is_imported_by_the_guest(evaluate):
    for name in UNSAFE:
        importers = f"modules['unsafe_{name}'].importer, modules['zlast'].importer"
        look = f"[importer == os.getpid() for importer in ({importers})]"
        assert evaluate(look, f"unsafe_{name}", "zlast") == [True, False], name


def test_what_a_student_adds_to_a_notebook_is_imported_after_the_teachers_cell():
    source = "import pytest, msgspec\nimport PIL.Image\n"
    libraries = ["pytest", "json", "PIL", "PIL.Image", "PIL.Image.open", "msgspec", "no_such"]
    script = Program("a.py", {}, Listing(source), libraries=libraries)
    assert modules_to_preload(script) == ["PIL", "msgspec", "pytest", "PIL.Image", "json"]
    notebook = Program("a.ipynb", {}, Listing(source, cells=[(1, 1), (2, 2)]), libraries=libraries)
    assert modules_to_preload(notebook) == ["msgspec", "pytest", "PIL", "PIL.Image", "json"]
