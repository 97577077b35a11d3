"""A wrong result's message says how it came about, from a traced second run."""

import pytest
from support import Bench

REFERENCE = """
def keep_odd(numbers):
    numbers[:] = [n for n in numbers if n % 2]
def shout(word):
    return word.upper() + "!"
def total(numbers):
    return sum(numbers)
def count(n):
    print(*range(n), sep="\\n")
class Account:
    def __init__(self):
        self.money = 0
    def pay_in(self, amount):
        self.money += amount
"""
CASES = """
[[case]]
name = "list"
code = "ns = [1, 2, 4, 5]\\nkeep_odd(ns)\\nns"
[[case]]
name = "text"
code = "shout('a')\\nshout('hey')"
[[case]]
name = "number"
code = "total([3, 4])"
[[case]]
name = "object"
code = "a = Account()\\na.pay_in(5)\\na.pay_in(2)\\na.money"
[[case]]
name = "printed"
code = "count(3)"
[[case]]
name = "secret"
code = "total([30, 40])"
hidden = true
"""
LAST_ONLY = "def total(ns):\n    s = 0\n    for n in ns:\n        s = n\n    return s\n"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("origins"), False).given_cases(CASES, REFERENCE)


@pytest.mark.parametrize(
    ("case", "source", "phrases"),
    [
        (
            "list",
            "def keep_odd(ns):\n    for n in ns[:]:\n        if n % 4 == 0:\n"
            "            ns.remove(n)\n",
            ["(should not have 2)", "did with 2:", "line 3: if n % 4 == 0:   # n = 2; it is false"],
        ),
        (
            "list",
            "def keep_odd(ns):\n    for n in ns:\n        if n % 2 == 0:\n"
            "            ns.remove(n)\n",
            ["The loop at line 2 skipped 4, because line 4 changes the list"],
        ),
        (
            "list",
            "def keep_odd(ns):\n    ns = [n for n in ns if n % 2]\n",
            ["Line 2 makes `ns` the name of a new value", "`ns[:] = ...`"],
        ),
        (
            "list",
            "def keep_odd(ns):\n    for n in ns[:]:\n        if n < 3:\n            pass\n"
            "        elif n % 2 == 0:\n            ns.remove(n)\n",
            ["line 3: if n < 3:   # n = 2; it is true; so the `elif` at line 5 is not tried"],
        ),
        ("list", "def keep_odd(ns):\n    pass\n", ["It is unchanged"]),
        (
            "text",
            "def end(w):\n    if len(w) > 1:\n        return w + '?'\n    return w + '!'\n"
            "def shout(w):\n    loud = end(w.upper())\n    return loud\n",
            ["line 2, in end: if len(w) > 1:   # w = 'HEY'", "line 3: return w + '?'"],
        ),
        (
            "printed",
            "def count(n):\n    for i in range(n):\n        j = i * i\n        print(j)\n",
            ["It was printed by line 4", "line 3: j = i * i   # i = 2; now j = 4"],
        ),
        ("number", LAST_ONLY, ["line 4: s = n   # n = 4; now s = 4; it ran for n = 3, 4"]),
        (
            "number",
            "def total(ns):\n    if ns:\n        return ns[0] + total(ns[1:])\n",
            ["total([]) gave None, because it reached its end with no `return`."],
        ),
        (
            "number",
            "def ready():\n    return False\ndef total(ns):\n    if ready:\n        return 0\n",
            ["At line 4, ready is not called."],
        ),
        (
            "object",
            "class Account:\n    money = 0\n    def pay_in(self, n):\n        self.money = n\n",
            ["line 4: self.money = n   # n = 2; now self.money = 2"],
        ),
    ],
)
def test_the_message_shows_the_steps_that_matter(shared, case, source, phrases):
    message = shared.case(source, case).message
    for phrase in phrases:
        assert phrase in message


def test_a_hidden_case_is_not_retold(shared):
    assert "came about" not in shared.case(LAST_ONLY, "secret").message


def test_a_long_run_keeps_its_verdict_and_its_return(shared):
    source = "def total(ns):\n    for n in range(9000):\n        s = n\n    return s\n"
    result = shared.case(source, "number")
    assert (result.verdict, result.line) == ("wrong", 4)
    assert "it ran for" not in result.message


def test_a_condition_that_raised_is_not_called_false(shared):
    source = """
        def total(ns):
            try:
                if ns[5] > 0:
                    return 7
            except IndexError:
                return 0
    """
    message = shared.case(source, "number").message
    assert "if ns[5] > 0:" in message
    assert "it is false" not in message


def test_a_line_that_crashed_is_not_said_to_have_assigned(shared):
    source = "def total(ns):\n    s = len(ns)\n    s = ns[s]\n"
    message = shared.case(source, "number").message
    assert "line 2: s = len(ns)   # ns = [3, 4]; now s = 2" in message
    assert message.count("now s") == 1


def test_a_missing_item_is_followed_into_the_helper_that_kept_it_out(shared):
    source = """
        def is_odd(n):
            if n > 4:
                return False
            return n % 2 == 1
        def keep_odd(ns):
            kept = []
            for n in ns + [8, 10]:
                if is_odd(n):
                    kept.append(n)
            ns[:] = kept
    """
    message = shared.case(source, "list").message
    assert "in is_odd: if n > 4:   # n = 5; it is true" in message
    assert "n = 10" not in message


FILL = """
    from PIL import Image
    def is_inside(x):
        return 0 <= x < 4
    def draw(name):
        picture = [[(0, 0, 0)] * 4 for _ in range(3)]
        for y in (1, 2):
            for x in range(-1, 6):
                if is_inside(x) and y > 0:
                    picture[y][x] = (255, 0, 0)
        image = Image.new('RGB', (4, 3))
        image.putdata(sum(picture, []))
        image.save(name)
"""
REPORT = """
    def write(name):
        rows = [(word, len(word)) for word in ["ant", "bee", "wasp", "moth"]]
        with open(name, "w") as file:
            for word, size in rows:
                if size >= 3 and word != "bee":
                    file.write(f"{word} {size}\\n")
"""


@pytest.mark.parametrize(
    ("reference", "call", "slip", "phrase"),
    [
        (FILL, "draw('out.png')", ("0 <= x", "0 < x"), "is_inside(0) returned False"),
        (REPORT, "write('out.txt')", ('"bee":', '"wasp":'), "word = 'bee'"),
        (REPORT, "write('out.txt')", ('"bee":', '"bee" and word < "w":'), "word = 'wasp'; it is f"),
    ],
    ids=["missing pixel", "extra line", "missing line"],
)
def test_an_output_file_is_followed_to_its_round(bench, reference, call, slip, phrase):
    file = call.split("'")[1]
    bench.given_cases(f'[[case]]\nname = "c"\ncode = "{call}"\noutputs = ["{file}"]', reference)
    assert phrase in bench.case(reference.replace(*slip), "c").message


def test_a_long_program_is_told_in_a_dozen_lines(shared):
    source = "def total(ns):\n    s = 0\n" + "    s += ns[0]\n" * 40 + "    return s\n"
    assert shared.case(source, "number").message.count("s += ns[0]") in range(5, 11)


def test_a_run_that_goes_otherwise_when_traced_is_not_retold(shared):
    source = "import sys\ndef total(ns):\n    s = 1 + bool(sys.gettrace())\n    return s\n"
    assert "came about" not in shared.case(source, "number").message


def test_a_decision_that_could_have_returned_earlier_is_shown(bench):
    source = """
        def f(n):
            names = {}
            names[1] = "uno"
            if n == 100:
                return "unmilione"
            return word(names, n // 10**6) + ""
        def word(names, n):
            return names[n]
    """
    bench.given_code("f(10**6)", "def f(n):\n    return 'unmilione'")
    message = bench.case(source).message
    assert "if n == 100:   # n = 1000000; it is false" in message


def test_the_round_that_went_wrong_is_shown_and_not_the_last(bench):
    source = """
        def f(word):
            result = ""
            for letter in word:
                result += letter.replace("c", "x")
            return result
    """
    bench.given_code("f('abcde')", "def f(word):\n    return word")
    assert "letter = 'c'; now result = 'abx'" in bench.case(source).message


def test_a_value_that_was_overwritten_is_not_blamed(bench):
    bench.given_code("last()", reference="def last(): return 'end'")
    source = "def last():\n    for i in range(100):\n        t = str(i)\n    return t\n"
    message = bench.case(source).message
    assert "now t = '99'" in message
    assert "t = '9'" not in message
