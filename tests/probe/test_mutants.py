"""`grader verify --mutants`: which changes it makes, and what it says of those that survive."""

from support import grader_here, make_assignment, write

from grader.assignment.mutations import mutants_of

ADULT = "def f(age):\n    return age >= 18  # by law\n"


def cases(*ages, hidden=()):
    return "".join(
        f'[[case]]\nname = "{age}"\nargs = [{age}]\nhidden = {str(age in hidden).lower()}\n'
        for age in ages
    )


def verified(status):
    exit_status, said = grader_here("verify a --mutants --jobs 1")
    assert exit_status == status, said
    return said


def test_only_code_that_can_bear_on_a_verdict_is_changed():
    source = f'"""Ages of 1 + 1."""\n{ADULT}if __name__ == "__main__":\n    print(f(2 + 2))\n'
    mutants = mutants_of(source, runs_as_main=False)
    assert {(each.number, each.line) for each in mutants} == {(3, "return age >= 18")}
    assert {"return age > 18", "return age >= 17"} <= {each.becomes for each in mutants}
    assert 5 in {each.number for each in mutants_of(source, runs_as_main=True)}


def test_a_survivor_is_quoted_until_a_case_catches_it():
    make_assignment("a", reference=ADULT, cases=cases(17, 40))
    said = verified(1)
    assert "- return age >= 18\n" in said
    assert "+ return age > 18\n" in said
    assert "+ return age >= 17" not in said
    make_assignment("a", reference=ADULT, cases=cases(17, 18, hidden=[18]))
    assert "Only hidden cases catch" in verified(0)


def test_a_survivor_can_be_marked_as_equivalent():
    mark = '[[equivalent]]\nline = "{}"\nwhy = "Nobody is 18 or 19."\n'
    files = {"m.toml": mark.format("return age >= 18")}
    make_assignment("a", 'mistakes = "m.toml"', ADULT, cases(17, 40), files)
    assert "Marked as equivalent" in verified(0)
    write("a", {"m.toml": mark.format("return age >= 21")})
    assert "fits no mutant: return age >= 21" in verified(1)
