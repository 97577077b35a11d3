"""The kernel's layer, with no import ban. Each target is one that the test made."""

import io
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace
from support import (
    GRADER,
    IDENTITY,
    grader,
    make_assignment,
    needs_kernel,
    numbered_cases,
    results,
    wait_until,
    write,
)

from grader.sandbox import readable

pytestmark = needs_kernel


def assert_refused(bench, line):
    case = bench.body(f"import fcntl, os, resource, socket, subprocess, sys\n{line}\nreturn x")
    if "module 'os' has no attribute" in case.message:
        pytest.skip("this build of Python can't make that call")
    assert (case.verdict, case.cause_label) == ("crashed", "PermissionError")


@pytest.mark.parametrize(
    "line",
    [
        "open(P).read()",
        "os.listdir(os.path.dirname(P))",
        "open(P, 'a').write('x')",
        "open(P + '.new', 'w')",
        "os.truncate(P, 0)",
        "os.open(P, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(P, 0o777)",
        "os.chown(P, 1, 1)",
        "os.utime(P, (0, 0))",
        "os.setxattr(P, 'user.x', b'1')",
        "os.remove(P)",
        "os.rename(P, 'mine')",
        "os.link(P, 'mine')",
        "os.symlink(P, 'mine')",
        "os.mkdir(P + '.folder')",
    ],
)
def test_files_outside_are_out_of_reach(bench, tmp_path, line):
    target = write(tmp_path / "outside", {"secret": "42"}) / "secret"
    before = target.stat()
    assert_refused(bench, line.replace("P", repr(str(target)), 1))
    after = target.stat()
    assert (after.st_mode, after.st_ctime_ns, after.st_size) == (
        before.st_mode,
        before.st_ctime_ns,
        2,
    )
    assert os.listdir(target.parent) == ["secret"]


def test_the_answers_and_the_graders_own_package_are_unreadable(bench, tmp_path):
    for path in "assignment/expected/recording.json", "assignment/solution.py", readable.__file__:
        assert_refused(bench, f"open({str(tmp_path / path)!r}).read()")


def test_answers_among_the_libraries_are_left_out(tmp_path, monkeypatch):
    site = write(
        tmp_path / "site-packages", {"lib/a.py": "", "course/a.py": "", "course/x/key": ""}
    )
    write(site, {"grader/bundled/key": ""})
    (site / "shortcut").symlink_to(site / "course")
    monkeypatch.setattr(readable, "site_folders", lambda: [str(site)])
    paths = [path for path in readable.readable_paths([site / "course/x"]) if str(site) in path]
    assert sorted(paths) == [str(site / "course/a.py"), str(site / "lib")]


def test_a_python_that_the_sandbox_cannot_read_costs_no_points(bench, monkeypatch):
    bench.given()
    monkeypatch.setattr("grader.sandbox.forking.readable_paths", lambda _hidden: [])
    case = bench.body("import csv\nreturn x")
    assert (case.verdict, case.score) == ("error", None)
    assert "can't be read under Landlock" in case.message


def test_paths_on_a_windows_drive_are_held_open_for_their_rules(tmp_path, monkeypatch):
    from grader.sandbox.guest import landlock

    device = tmp_path.stat().st_dev
    mount = f"9 8 {os.major(device)}:{os.minor(device)} / /mnt/c rw,noatime - 9p drvfs rw\n"
    monkeypatch.setattr(landlock, "open", lambda *_: io.BytesIO(mount.encode()), raising=False)
    monkeypatch.setattr(landlock.resource, "setrlimit", lambda *_: None)
    ruleset, held = landlock.build([str(tmp_path)], [os.devnull], [], [])
    assert os.path.samestat(os.fstat(held), tmp_path.stat())
    os.close(ruleset)
    os.close(held)


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_no_socket_opens(bench, kind):
    with socket.socket(type=kind) as listener:
        listener.bind(("127.0.0.1", 0))
        assert_refused(bench, f"socket.socket(type={int(kind)}).connect({listener.getsockname()})")


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_a_pair_of_sockets_reaches_no_other_socket(bench, tmp_path_factory, kind):
    address = str(tmp_path_factory.mktemp("socket") / "s")  # A socket's path has to be short.
    pair = f"one, other = socket.socketpair(type={int(kind)}); other.close(); "
    with socket.socket(socket.AF_UNIX, kind) as listener:
        listener.bind(address)
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        for attempt in (
            f"one.connect({address!r})",
            f"one.sendto(b'x', {address!r})",
            f"one.sendmsg([b'x'], [], 0, {address!r})",
            "one.bind('mine')",
        ):
            assert_refused(bench, pair + attempt)
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(1)


@pytest.mark.parametrize(
    "call",
    [
        "fcntl.lockf(file, fcntl.LOCK_EX)",
        "fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)",  # It can lock a file that is read-only.
        "fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)",
    ],
)
def test_a_case_can_neither_wait_for_a_lock_nor_make_another_wait(bench, call):
    assert_refused(bench, f"file = open('mine', 'w'); {call}")


@pytest.mark.parametrize(
    "line",
    [
        "os.fork() or os._exit(0)",
        "subprocess.run([sys.executable, '-c', ''])",
        "os.execv(sys.executable, ['python', '-c', ''])",
        "os.memfd_create('room')",
        "os.mkfifo('pipe')",
    ],
)
def test_no_program_starts_and_no_limit_is_dodged(bench, line):
    assert_refused(bench, line)


def test_limits_stay_as_they_were_set(bench):
    case = bench.body("import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))")
    assert case.verdict == "crashed"


@pytest.mark.parametrize(
    "line",
    [
        "os.kill(PID, 15)",
        "os.pidfd_open(PID)",
        "fcntl.fcntl(1, fcntl.F_SETOWN, PID)",
        "resource.prlimit(PID, resource.RLIMIT_NOFILE, (9, 9))",
        "os.setpriority(os.PRIO_PROCESS, PID, 5)",
        "open('/proc/PID/environ').read()",
    ],
)
def test_other_processes_are_out_of_reach(bench, line):
    with subprocess.Popen(
        [sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE
    ) as bystander:
        assert_refused(bench, line.replace("PID", str(bystander.pid)))
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_each_layer_holds_its_part_alone(bench, tmp_path):
    secret = write(tmp_path, {"secret": "42"}) / "secret"
    full = bench.isolation
    bench.isolation = replace(full, seccomp=False)
    assert bench.isolation.level == "partial"
    assert_refused(bench, f"open({str(secret)!r}).read()")
    bench.isolation = replace(full, landlock=0)
    assert_refused(bench, "os.fork() or os._exit(0)")


def test_nothing_of_the_grader_or_another_batch_is_in_its_memory(bench, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "needle-in-the-environment")
    table = '[[case]]\nname = "c{0}"\nargs = ["needle-in-{0}-case"]\nhidden = {1}\n'
    cases = table.format(1, "true") + table.format(2, "false")
    source = """
        import ctypes, os, re
        def f(x):
            # Search every readable page around the heaps that Python uses.
            found, (sink, feed) = set(), os.pipe()
            write = ctypes.CDLL(None).write
            environment = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "environ").value
            for anchor in id(x), id(os), id(bytes(5000)), environment:
                for page in range((anchor & -4096) - (4 << 20), anchor + (4 << 20), 4096):
                    if write(feed, ctypes.c_void_p(page), 4096) > 0:
                        data = os.read(sink, 4096)
                        found.update(re.findall(rb"needle-in-(?:\\d-case|the-\\w{6})", data))
            print(sorted(found))
    """
    bench.given(reference="def f(x):\n    return 'needle-in-the-answer'", cases=cases)
    outputs = [case.output for case in bench.grade(source).cases]
    assert outputs == ["[b'needle-in-1-case']\n", "[b'needle-in-2-case']\n"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("for n in range(3000): open(str(n), 'w').close()", "wrote too much"),
        ("for n in range(5): open(str(n), 'w').truncate(30 << 20)", "wrote too much"),
        ("open('big', 'w').truncate(40 << 20)", "File too large"),
        ("import os\nfor n in range(1500): os.mkdir('d'); os.chdir('d')", "wrote too much"),
    ],
)
def test_its_own_folder_is_capped_and_is_cleared_for_the_next(bench, body, words):
    source = f"def f(x):\n    if x == 0:\n        exec({body!r})\n    return x\n"
    first, second = bench.given(cases=numbered_cases(2)).grade(source).cases
    assert (first.verdict, second.verdict) == ("crashed", "passed")
    assert words in first.message


@pytest.mark.parametrize(
    ("stop", "options"),
    [
        (signal.SIGINT, ["--jobs=2"]),
        (signal.SIGKILL, ["--jobs=2"]),
        (signal.SIGKILL, ["--jobs=1"]),
        (signal.SIGKILL, ["--jobs=2", "--portable"]),
    ],
)
@pytest.mark.slow
def test_stopping_the_grader_leaves_nothing_behind(tmp_path, stop, options):
    make_assignment("a", "[limits]\nseconds = 100", cases=numbered_cases(4))
    source = "import time\ndef f(x):\n    open('here', 'w')\n    time.sleep(40)\n"
    write("class", {"s/answer.py": source, "t/answer.py": source + "T = 1"})
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [*GRADER, "grade", "a", "class", "--out", "out", *options],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        wait_until(lambda: len(list(scratch.glob("*/here"))) == int(options[0][-1]))
        family = psutil.Process(process.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        assert b"Traceback" not in process.communicate()[1]

    def alive(member):
        try:
            return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(map(alive, family)), 15)
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("options", [[], ["--portable"]])
@pytest.mark.slow
def test_a_terminated_worker_clears_up_and_costs_no_points(tmp_path, options):
    make_assignment("a", "[limits]\nseconds = 100", cases=numbered_cases(2))
    source = "import time\ndef f(x):\n    open('here', 'w')\n    time.sleep(1.5)\n    return x"
    write("class", {"s/answer.py": source, "t/answer.py": source + "\nT = 1"})
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [*GRADER, "grade", "a", "class", "--out", "out", "--jobs=2", *options]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        wait_until(lambda: list(scratch.glob("*/here")))
        children = psutil.Process(process.pid).children()
        next(worker for worker in children if worker.children()).terminate()
    assert (process.returncode, results("out")["s"]["score"]) == (0, 2)
    assert list(scratch.iterdir()) == []


def test_the_isolation_is_reported():
    make_assignment("a")
    write(".", {"s.py": IDENTITY})
    command = "grade", "a", "s.py", "--out", "out"
    assert "Isolation: full" in grader(*command, "--require-isolation")
    assert "warning: without full isolation" in grader(*command, "--portable")
    assert '"level": "portable"' in Path("out/results.json").read_text()
    assert results("out")["s"]["score"] == 1
