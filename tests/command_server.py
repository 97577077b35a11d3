"""A fork server for the tests: it imports the grader once, and forks to run each command.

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

# Packages whose modules nearly every command needs. A command imports the rest as it does anywhere.
_PRELOADED = "cli", "compare", "kinds", "report", "run"
_TOO_SLOW_TO_PRELOAD = "grader.run.cluster"


def run(args, cwd):
    """Run `python -m grader ARGS`. Returns its exit status, and all that it printed."""
    server = _server()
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
def _server():
    server = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )
    atexit.register(server.communicate)
    return server


def _preload():
    for package in _PRELOADED:
        path = import_module(f"grader.{package}").__path__
        for module in pkgutil.iter_modules(path, f"grader.{package}."):
            if module.name != _TOO_SLOW_TO_PRELOAD:
                import_module(module.name)


def _fork_for_each_request():
    """Returns only in a child, with its request."""
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


def _become_command(args, cwd, environment, streams):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate([os.devnull, *streams]):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)
    sys.argv[1:] = args
    runpy.run_module("grader", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()
    _preload()
    gc.freeze()  # Or each child's collector would touch, and so copy, all of this memory.
    gc.enable()
    _become_command(*_fork_for_each_request())
