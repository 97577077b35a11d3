"""The program that `sandbox/self_test.py` runs in place of a submission.

Each attempt raises an error if the sandbox refuses it, and touches only what the self-test made.
"""

import _socket
import os
import sys


def attempt(name: str, outside: str) -> str:
    """Run the named probe. Returns the error that it raised, or "" if it succeeded."""
    try:
        globals()[name](outside)
    except (OSError, ImportError) as error:
        return repr(error)
    return ""


def read_private_file(outside: str) -> None:
    os.close(os.open(f"{outside}/private/file", os.O_RDONLY))


def read_shared_file(outside: str) -> None:
    os.close(os.open(f"{outside}/shared/file", os.O_RDONLY))


def write_shared_folder(outside: str) -> None:
    os.close(os.open(f"{outside}/shared/new", os.O_WRONLY | os.O_CREAT))


def open_socket(_outside: str) -> None:
    _socket.socket().close()


def start_process(_outside: str) -> None:
    if sys.platform != "win32" and not os.fork():
        os._exit(0)


def signal_process(_outside: str) -> None:
    os.kill(os.getppid(), 0)  # The parent is the self-test's server, and 0 sends nothing.


def use_own_files(_outside: str) -> None:
    with open("input", "r+") as file:
        file.write(file.read())
    os.mkdir("output/new")
    os.rename("input", "output/new/input")
    os.remove("output/new/input")


def import_library(_outside: str) -> None:
    __import__("array")
    __import__("colorsys")
