"""A fork server for the tests: it imports the grader or pytest once, and forks for each command.

Starting Python and importing the libraries costs more than most commands do. A forked command
still has a process, streams, environment and exit status of its own.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

# What nearly every command needs. A command imports the rest as it does anywhere.
_GRADER_PACKAGES = "cli", "compare", "kinds", "report", "run"
_TOO_SLOW_TO_PRELOAD = "grader.run.cluster"
# No plugin is here, because pytest has to import its plugins itself.
_PYTEST_LIBRARIES = "pytest", "jinja2", "msgspec", "PIL.Image", "psutil", "rich.console"


def run(module, args, cwd):
    """Run `python -m MODULE ARGS`. Returns its exit status, and all that it printed."""
    server = _server(module)
    with TemporaryDirectory(prefix="command-") as folder:
        streams = [Path(folder, "stdout"), Path(folder, "stderr")]
        request = [args, os.path.abspath(cwd or "."), dict(os.environ), list(map(str, streams))]
        try:
            print(json.dumps(request), file=server.stdin, flush=True)
            status = int(server.stdout.readline())
        except BaseException:  # After a timeout, the next test must not get this command's status.
            _server.cache_clear()
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            raise
        return status, "".join(path.read_text("utf-8", "replace") for path in streams)


@cache
def _server(module):
    server = subprocess.Popen(
        [sys.executable, "-P", __file__, module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )
    atexit.register(server.communicate)
    return server


def _modules_to_preload(module):
    if module == "pytest":
        return [*_PYTEST_LIBRARIES, *_modules_in("_pytest")]
    names = [name for package in _GRADER_PACKAGES for name in _modules_in(f"grader.{package}")]
    return [name for name in names if name != _TOO_SLOW_TO_PRELOAD]


def _modules_in(package):
    folders = import_module(package).__path__
    return [module.name for module in pkgutil.iter_modules(folders, f"{package}.")]


def _fork_for_each_request():
    """Returns only in a child, with its request."""
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become_command(module, args, cwd, environment, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate([os.devnull, *streams]):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)
    sys.argv[1:] = args
    sys.path.insert(0, os.getcwd())  # as `-m` does
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()
    for name in _modules_to_preload(sys.argv[1]):
        import_module(name)
    gc.freeze()  # Or each child's collector would touch, and so copy, all of this memory.
    gc.enable()
    _become_command(sys.argv[1], *_fork_for_each_request())
