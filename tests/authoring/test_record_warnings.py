"""What `grader record` tells a teacher before it costs a student."""

import pytest
from support import grader_here, write

HEAD = 'file = "answer.py"\nreference = "solution.py"\n'
SORTS = "def f(items):\n    items.sort()\n    return len(items)\n"


def said_by_record(config, reference, files=None):
    write("a", {"assignment.toml": HEAD + config, "solution.py": reference, **(files or {})})
    exit_status, said = grader_here("record a --jobs 1")
    assert exit_status == 0, said
    return " ".join(said.split())


@pytest.mark.parametrize(
    ("case", "warns"),
    [
        ('function = "f"\nargs = [[2, 1]]', True),
        ('function = "f"\nargs = [[1, 2]]', False),
        ('code = "a = [2, 1]\\nf(a)"', True),
        ('code = "a = [2, 1]\\nf(a)\\na"', False),
    ],
)
def test_a_changed_argument_that_no_case_looks_at(case, warns):
    said = said_by_record(f'[[case]]\nname = "a"\n{case}', SORTS)
    assert ("changes argument 1 of f" in said) is warns


def test_an_input_with_a_byte_order_mark():
    case = '[[case]]\nname = "a"\ninputs = ["w.txt"]'
    said = said_by_record(case, "print(open('w.txt').read())", {"w.txt": b"\xef\xbb\xbfword"})
    assert "a byte order mark begins w.txt" in said


def test_a_rule_on_recursion_that_asks_for_nothing():
    config = 'rules = { recursive = true }\n[[case]]\nname = "a"\ncode = "f([])"'
    assert "recurses on no case" in said_by_record(config, SORTS)


@pytest.mark.parametrize(
    ("line", "warns"), [("f([n])", True), ("_ = f([n])", False), ("print(f([n]))", False)]
)
def test_a_value_that_is_dropped_in_a_loop(line, warns):
    config = f'[[case]]\nname = "a"\ncode = "f([])\\nfor n in range(3): {line}"'
    assert ("inside a loop" in said_by_record(config, SORTS)) is warns


@pytest.mark.parametrize(
    ("keys", "warns"),
    [('stdin = ""', True), ('inputs = ["o.txt"]', True), ('outputs = ["o.txt"]', False)],
)
def test_a_written_file_that_nothing_compares(keys, warns):
    reference = "print(open('o.txt', 'w').write('new'))"
    said = said_by_record(f'[[case]]\nname = "a"\n{keys}', reference, {"o.txt": "old"})
    assert ("writes o.txt, which nothing compares" in said) is warns


@pytest.mark.parametrize(("more", "warns"), [("", True), ("print('done')", False)])
def test_credit_that_an_empty_submission_would_earn(more, warns):
    config = 'credit = { value = 0.5, files = 0.5 }\n[[case]]\nname = "a"\noutputs = ["o.txt"]'
    said = said_by_record(config, f"open('o.txt', 'w').write('new')\n{more}")
    assert ("does nothing earns" in said) is warns
