"""A failure of the machine is the verdict `error`. A student can't bring that verdict about."""

import os
import signal
from types import SimpleNamespace

from support import needs_linux

from grader.sandbox import Session, machine


@needs_linux
def test_a_case_that_is_killed_from_outside_is_an_error(bench, monkeypatch):
    bench.given(reference="import os\ndef f(x):\n    return x")
    call = Session.call

    def kill_and_call(session, *args, **options):
        own_pid = call(session, "own_pid", []).value
        os.kill(own_pid, signal.SIGKILL)
        return call(session, *args, **options)

    monkeypatch.setattr(Session, "call", kill_and_call)
    case = bench.case("from os import getpid as own_pid\ndef f(x):\n    return x")
    assert (case.verdict, case.score) == ("error", None)
    assert "killed from outside" in case.message


@needs_linux
def test_a_submission_that_kills_itself_has_crashed(bench):
    assert bench.body("import signal\nsignal.raise_signal(signal.SIGKILL)").verdict == "crashed"


def test_a_missing_library_is_an_error_only_if_the_assignment_promised_it(bench):
    source = "import absent_library\ndef f(x):\n    return x"
    case = bench.given('[rules]\nimports = ["absent_library"]').case(source)
    assert (case.verdict, case.score) == ("error", None)
    assert "not installed" in case.message
    assert bench.given().case(source).verdict == "crashed"


def test_a_full_disk_turns_a_failure_into_an_error_and_leaves_a_pass(bench, monkeypatch):
    bench.given()
    monkeypatch.setattr(machine.shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert bench.body("return x").verdict == "passed"
    assert bench.body("raise OSError(28, 'No space left on device')").verdict == "error"


def test_a_submission_that_only_says_the_disk_is_full_has_crashed(bench):
    assert bench.body("raise OSError(28, 'No space left on device')").verdict == "crashed"
