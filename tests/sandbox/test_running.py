"""Files as students really write them, under both launchers."""

import pytest
from support import IDENTITY, numbered_cases

ACCENTED = "def f(x):\n    più = 'è€'\n    return x if più == '\\xe8\\u20ac' else 0\n"
SHORT_LIMIT = "[limits]\nseconds = 0.3\nmemory_mb = 64"


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (IDENTITY.replace("    ", "\t").replace("\n", "\r\n").encode(), None),
        (IDENTITY.replace("\n", "\r").encode(), None),
        (ACCENTED.encode(), None),
        (f"# -*- coding: iso-8859-15 -*-\n{ACCENTED}".encode("iso-8859-15"), None),
        (ACCENTED.encode("utf-8-sig"), "byte order mark"),
        (ACCENTED.encode("cp1252"), "cp1252"),
        (b"\xef\xbb\xbf" + ACCENTED.encode("cp1252"), "cp1252"),
        (ACCENTED.encode("utf-16"), "utf-16"),
        (f"\ufeff{ACCENTED}".encode("utf-16-be"), "utf-16"),
    ],
)
def test_a_file_is_graded_however_it_was_saved(bench, content, note):
    result = bench.grade(content)
    assert result.cases[0].verdict == "passed"
    assert note in result.notes[0] if note else not result.notes


@pytest.mark.parametrize(
    ("source", "verdict", "words"),
    [
        ("def f(x):\n    return (x\n", "invalid", ["line 2", "SyntaxError"]),
        ("def f(x):\n    print 'hi'\n", "invalid", ["line 2", "Python 2"]),
        ("raise ValueError, 'no'\n", "invalid", ["Python 2"]),
        ("def helper(x): pass\ndef F(x): pass\n", "invalid", ["no function named f", "is F"]),
        ("class A:\n    def f(self): pass\n", "invalid", ["indented"]),
        ("def f(x):\n    return x\0\n", "invalid", ["null bytes"]),
        ("def f(x):\n    return 1 // x\nf(0)\n", "crashed", ["Line 3", "__main__", "line 2, in f"]),
        ("def f(x):\n    input()\n", "crashed", ["line 2", "input()", "nobody"]),
        ("def f(x):\n    try: breakpoint()\n    except: return x\n", "crashed", ["breakpoint()"]),
        ("def f(x):\n    exit()\n", "crashed", ["called exit", "line 2"]),
        ("import os\ndef f(x):\n    os._exit(0)\n", "crashed", ["exit status 0"]),
        ("import os\ndef f(x):\n    os.kill(os.getpid(), 9)\n", "crashed", []),
        ("def f(x):\n    return x\nexit()", "crashed", ["Line 3", "__main__"]),
        ("def f(x):\n    return x\nf = f(1)", "invalid", ["line 3", "something else"]),
        ("def f(x):\n    result = x\n    return reslut", "crashed", ["Did you mean result?"]),
        ("def f(x):\n    return xrange(x)", "crashed", ["Python 2"]),
        ("import sys\ndef f(x):\n    return list(sys.stdin)", "crashed", ["line 3", "nobody"]),
        ("def f():\n    pass\n", "crashed", ["TypeError", "parameters"]),
        ("def f(x):\n    print(x)\n", "wrong", ["returned None", "`return`"]),
        ("def f(x):\n    return True\n", "wrong", ["wrong type", "the int 1", "the bool True"]),
        (
            "class All:\n    def __eq__(self, other): return True\ndef f(x):\n    return All()\n",
            "wrong",
            ["an object of type All"],
        ),
        (
            "class E(Exception):\n    def __str__(self): raise self\ndef f(x):\n    raise E\n",
            "crashed",
            ["line 4"],
        ),
    ],
)
def test_a_failure_says_what_to_fix(any_bench, source, verdict, words):
    case = any_bench.case(source)
    assert case.verdict == verdict
    assert [word for word in words if word not in case.message] == []


@pytest.mark.parametrize("limit", ["1000", "10**6", "10**9"])
def test_a_stack_overflow_is_a_crash_whatever_the_recursion_limit(any_bench, limit):
    any_bench.given("[limits]\nmemory_mb = 64")
    case = any_bench.case(f"import sys\nsys.setrecursionlimit({limit})\ndef f(x):\n    return f(x)")
    assert (case.verdict, case.line) == ("crashed", 4)
    assert "recursion went too deep" in case.message
    assert len(case.message) < 500


def test_a_crash_of_python_itself_names_the_line(bench):
    case = bench.body("import ctypes\nctypes.string_at(0)")
    assert (case.verdict, case.line, case.output) == ("crashed", 3, "")


def test_a_traceback_has_only_the_students_frames(any_bench):
    message = any_bench.body("import json\nreturn json.loads('{')").message
    assert [line for line in message.splitlines() if line.startswith("  line")] == [
        "  line 3, in f: return json.loads('{')"
    ]


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        ("for _ in range(10**8):\n  try: sum(range(30))\n  except BaseException: pass", {2, 3}),
        ("return sum(range(10**9))", {2}),
        ("import time\ntime.sleep(3)\nreturn x", {3}),
    ],
)
def test_nothing_swallows_a_timeout(any_bench, body, lines):
    case = any_bench.given(SHORT_LIMIT).body(body)
    assert (case.verdict, case.borderline) == ("timeout", False)
    assert case.line in lines
    assert f"running line {case.line}" in case.message


@pytest.mark.parametrize(
    "body", ["return [0] * 10**8", "a = []\nfor _ in range(10**4): a.append([x] * 10**4)"]
)
def test_memory_is_capped(any_bench, body):
    case = any_bench.given("[limits]\nmemory_mb = 64").body(body)
    assert case.verdict == "memory"
    assert "64 MB" in case.message


def test_the_whole_memory_limit_is_the_students(any_bench):
    any_bench.given("[limits]\nmemory_mb = 32")
    assert any_bench.body("a = bytearray(28 << 20)\nreturn x").passed


def test_printing_is_kept_up_to_a_cap_and_fails_nothing(any_bench):
    case = any_bench.body("for n in range(200_000): print(n)\nreturn x")
    assert case.passed
    assert case.output.startswith("0\n1\n")
    assert case.output.endswith("[the rest was cut]")
    assert len(case.output) < 20_000


def test_any_bytes_can_be_reported(any_bench):
    case = any_bench.body(
        "import os\nos.write(1, b'\\xff\\0\\x1b[2J\\r')\nprint('\\ud800è\\u202e')\n"
        "raise OSError('\\x1b]0;')"
    )
    assert case.output == "\ufffd\\x00\\x1b[2J\\r\\ud800è\\u202e\n"
    assert case.message.startswith("OSError: \\x1b]0;")


def test_nothing_passes_from_one_case_to_the_next(any_bench):
    source = """
        import os, random
        calls = 0
        def f(x):
            global calls
            calls += 1
            assert calls == 1 and os.listdir() == [] and not hasattr(random, "mark")
            random.mark = True
            os.makedirs("a/b")
            open("a/b/scratch", "w").close()
            return x
    """
    assert any_bench.given(cases=numbered_cases(3)).grade(source).score == 3


def test_every_run_is_alike(any_bench, monkeypatch):
    source = """
        import random
        def f(x):
            with open("t.txt", "w") as file:
                file.write("è€")
            first = random.random()
            random.seed()
            order = list({"a", "b", "c", "d", "e"})
            written = open("t.txt", "rb").read()
            return first, random.random(), random.Random().random(), order, written
    """
    any_bench.given(reference=source)
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONHASHSEED", "7")
    assert any_bench.case(source).passed
    recorded = any_bench.assignment.exercises[0].expected["only"].reference
    assert recorded.outputs["value"].content["tuple"][4] == {"bytes": "c3a8e282ac"}


def test_honest_use_of_the_standard_library_works(any_bench):
    body = """
        import concurrent.futures, dataclasses, decimal, hashlib, shutil, sqlite3, tempfile
        from PIL import Image
        with tempfile.NamedTemporaryFile(delete=False) as file:
            Image.new("RGB", (1, 1)).save(file, "PNG")
        shutil.copy2(file.name, "copy.png")
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            return sum(pool.map(int, "0100"))
    """
    case = any_bench.body(body)
    assert (case.verdict, case.message) == ("passed", "")


def test_a_file_that_was_never_closed_is_still_written(any_bench):
    cases = '[[case]]\nname = "only"\nargs = [{ output = "sub/out.txt" }]'
    any_bench.given(reference="def f(p):\n    open(p, 'w').write('hi')", cases=cases)
    assert any_bench.case("def f(p):\n    f.kept = open(p, 'w')\n    f.kept.write('hi')").passed


@pytest.mark.parametrize(
    "body",
    [
        "import os\nos.chdir(os.path.dirname(__file__))",
        "import sys\nsys.stdout.close()\nprint('still here', file=sys.stderr)",
        "down = lambda n: n and down(n - 1)\ndown(995)",
        "import threading\nthreading.stack_size(2**29)\nthreading.Thread(target=int).start()",
    ],
)
def test_what_works_under_plain_python_works_here(any_bench, body):
    case = any_bench.body(f"{body}\nreturn x")
    assert (case.verdict, case.message) == ("passed", "")


def test_a_failed_import_is_not_sent_under_the_main_guard(bench):
    message = bench.case("import my_helper").message
    assert "you did not hand it in" in message
    assert "__main__" not in message
