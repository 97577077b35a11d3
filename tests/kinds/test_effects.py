"""What a case observes beside a value: prompts, side effects and random numbers."""

import json
import random

import pytest

from grader.common.errors import AssignmentError

BY_INPUT = "n = int(input('Menu\\nNumber: '))\nprint(n * 2)\n"
BY_PRINT = "print('Menu\\nNumber: ', end='')\nn = int(input())\nprint(n * 2)\n"
BY_BOTH = "print('Menu')\nn = int(input('Number: '))\nprint(n * 2)\n"
BY_STDIN = "import sys\nprint('Menu\\nNumber: ', end='')\nprint(int(sys.stdin.readline()) * 2)\n"
TWO = '[[case]]\nname = "only"\nstdin = "2\\n"'
METHOD = '[[case]]\nname = "only"\ncode = "a = A(); a.add(5)"'
CALL = '[[case]]\nname = "only"\nfunction = "f"\nargs = [[3, 1, 2]]\n'


@pytest.mark.parametrize("reference", [BY_INPUT, BY_PRINT, BY_BOTH], ids=range(3))
def test_the_same_screen_passes_however_it_prompts(bench, reference):
    bench.given_cases(TWO, reference)
    for source in BY_INPUT, BY_PRINT, BY_BOTH, BY_STDIN:
        assert bench.case(source).passed
        assert bench.case(source.replace("* 2", "* 3")).verdict == "wrong"


def test_a_printed_prompt_may_be_worded_freely_like_any_other(bench):
    source = "print('Type it: ', end='')\nprint(int(input()) * 2)"
    bench.given_cases(TWO, "print(int(input('Number: ')) * 2)")
    assert bench.case(source).passed
    bench.given_cases(TWO, "print(int(input('Number: ')) * 2)", "[compare]\nprompts = true")
    assert bench.case(source).verdict == "wrong"


def test_an_unfinished_line_of_the_reference_is_still_required(bench):
    bench.given_cases(TWO, "print(int(input()) * 2, end='')\ntry: input()\nexcept EOFError: pass")
    assert bench.case("input()").verdict == "wrong"


@pytest.mark.parametrize(
    ("case", "reference", "words"),
    [
        (CALL, "def f(x): x.sort()", "changes argument 1 of f"),
        (CALL, "def f(x): open('o.txt', 'w').close()", "writes o.txt"),
        (CALL, "def f(x): print(x)", "printed = true"),
        ('[[case]]\nname = "a"\ncode = "f([2, 1])"', "def f(x): x.sort()", "changes argument 1"),
        (TWO, "input('Hello')", "prompts = true"),
        (METHOD, "class A:\n    def add(self, n): self.n = n", "nothing but None"),
        (TWO, "open('o.txt', 'w').write(input())", "writes o.txt"),
    ],
)
def test_a_case_that_misses_the_only_effect_is_not_recorded(bench, case, reference, words):
    with pytest.raises(AssignmentError, match=f"does nothing would pass it.*{words}"):
        bench.given_cases(case, reference)


def test_none_is_a_fair_answer_where_there_is_no_effect(bench):
    source = "print('loaded')\ndef f(x): return x.index(0) if 0 in x else None"
    bench.given_cases(CALL + CALL.replace("only", "other").replace("3", "0"), source)
    assert set(bench.verdicts(source).values()) == {"passed"}


def test_a_recording_that_expects_only_none_gives_no_grade(bench):
    bench.given_cases(CALL, "def f(x): return 1")
    index = bench.folder / "assignment/expected/recording.json"
    recording = json.loads(index.read_text())
    recording["cases"]["only"]["reference"]["value"] = None
    index.write_text(json.dumps(recording))
    case = bench.using(bench.folder / "assignment").case("def f(x): pass")
    assert (case.verdict, case.score) == ("error", None)


def test_code_can_delete_a_function_to_see_that_it_is_used(bench):
    code = """
        saved = helper
        del helper
        try: outer()
        except NameError: used = True
        else: used = False
        finally: helper = saved
        del saved
        used, outer()
    """
    source = "def helper(): return 1\ndef outer(): return helper()\n"
    bench.given_code(code, source)
    assert bench.case(source).passed
    assert bench.case(source.replace("return helper()", "return 1")).got == "(False, 1)"


@pytest.mark.parametrize("imports", ["import numpy as np", "np = __import__('num' + 'py')"])
def test_numpy_draws_the_same_numbers_in_every_run(any_bench, imports):
    pytest.importorskip("numpy")
    draws = """
def f():
    makers = np.random.default_rng, np.random.default_rng, np.random.RandomState
    numbers = [np.random.random(), *(make().random() for make in makers)]
    np.random.seed()
    assert len(set(numbers)) == 4
    return numbers, np.random.random()
"""
    cases = "".join(f'[[case]]\nname = "{name}"\ncode = "f()"\n' for name in "ab")
    any_bench.given_cases(cases, "import numpy as np" + draws, "limits = { seconds = 20 }")
    assert any_bench.verdicts(imports + draws) == {"a": "passed", "b": "passed"}


def test_what_grading_would_refuse_is_not_recorded(bench):
    with pytest.raises(AssignmentError, match="every case of f expects None"):
        bench.given_cases(CALL, "seen = []\ndef f(x): seen.append(x)")


def test_a_question_that_the_reference_prints_may_be_worded_freely(bench):
    bench.given_cases(TWO, "print('Number: ', end='')\nprint(int(input()) * 2)")
    assert bench.case("print(int(input('n? ')) * 2)").passed
    assert bench.case("print('Type it ', end='')\nprint(int(input()) * 2)").passed
    assert bench.case("print(int(input('n? ')) * 3)").verdict == "wrong"


def test_results_on_one_line_are_not_taken_for_prompts(bench):
    reference = "for _ in 'ab': print(int(input()) * 2, end=' ')"
    bench.given_cases(TWO.replace("2", "1\\n2"), reference)
    assert bench.case(reference.replace("* 2", "** 2")).verdict == "wrong"


DICE = "import random\nown = random.Random()\n{}\ndef f(x): return random.random(), own.random()\n"
TRIAL = "print(f(5))\n"


@pytest.mark.parametrize("case", [CALL, '[[case]]\nname = "a"\ncode = "f(1)"'], ids=range(2))
def test_a_trial_call_shifts_no_random_numbers(bench, case):
    bench.given_cases(case, DICE.format("") + TRIAL)
    assert bench.case(DICE.format("")).passed
    assert bench.case(DICE.format("random.seed(3)") + 2 * TRIAL).passed


def test_a_seed_at_the_top_of_the_reference_counts(bench):
    bench.given_cases(CALL, DICE.format("random.seed(42)"))
    assert bench.case(DICE.format("random.seed(42)") + TRIAL).passed
    assert bench.case(DICE.format("random.seed(41)")).verdict == "wrong"


def test_a_trial_call_shifts_none_of_numpys_numbers(bench):
    pytest.importorskip("numpy")
    source = """from numpy import random
random.seed(7)
own = random.default_rng(1)
def f(x): return random.rand(), own.random(), random.default_rng().random()
"""
    bench.given_cases(CALL, source, "limits = { seconds = 20 }")
    assert bench.case(source + TRIAL).passed


def test_a_recording_made_with_no_second_seeding_still_fits_its_source(bench):
    source = "import random\nrandom.random()\ndef f(x): return random.random()"
    bench.given_cases(CALL, source)
    index = bench.folder / "assignment/expected/recording.json"
    recording = json.loads(index.read_text())
    draws = random.Random(0)
    draws.random()
    recording["cases"]["only"]["reference"] = {"value": draws.random(), "files": {}}
    index.write_text(json.dumps(recording))
    assert bench.using(bench.folder / "assignment").case(source).passed
