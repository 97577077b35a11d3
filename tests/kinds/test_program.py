"""Programs: standard input, arguments, printed text, the exit status, and files and folders."""

import pytest

ADD = 'a = int(input("a: "))\nb = int(input("b: "))\nprint("Sum:", a + b)\n'
TWO_NUMBERS = '[[case]]\nname = "only"\nstdin = "2\\n3\\n"\n'


@pytest.mark.parametrize(
    "source",
    [
        ADD,
        ADD.replace('"a: "', '"First number? "'),
        ADD.replace("a + b)", "a + b, ' ')") + "print()",
        "import sys\nprint('Sum:', sum(map(int, sys.stdin)))\nprint('done', file=sys.stderr)",
        "import sys\nsys.stdout.buffer.write(b'Sum: %d\\r\\n' % sum(map(int, open(0))))",
        "if __name__ == '__main__':\n    print('Sum: 5')\n    exit()",
    ],
    ids=range(6),
)
def test_prompts_trailing_spaces_and_standard_error_do_not_count(any_bench, source):
    assert any_bench.given_cases(TWO_NUMBERS, ADD).case(source).passed


def test_wrong_text_names_its_print_and_shows_the_input(bench):
    case = bench.given_cases(TWO_NUMBERS, ADD).case(ADD.replace("a + b", "a * b"))
    assert "line 1: expected 'Sum: 5', got 'Sum: 6'" in case.message
    assert case.line == 3
    assert case.input == "$ python answer.py\nwith this typed in:\n  2\n  3"
    assert case.output == "a: 2\nb: 3\nSum: 6\n"


def test_prompts_count_if_the_teacher_says_so(bench):
    bench.given_cases(TWO_NUMBERS, ADD, "[compare]\nprompts = true")
    assert bench.case(ADD).passed
    assert bench.case(ADD.replace("a: ", "x: ")).verdict == "wrong"


def test_reading_past_the_end_of_the_input_gets_a_plain_message(bench):
    bench.given_cases(TWO_NUMBERS, ADD)
    case = bench.case(ADD + "input('Press Enter')")
    assert (case.verdict, case.line) == ("crashed", 4)
    assert "more input than this case has" in case.message
    stubborn = "for _ in range(10**5):\n    try: input()\n    except EOFError: pass"
    assert "keeps asking for input" in bench.case(stubborn).message


def test_arguments_and_the_exit_status(any_bench):
    reference = "import sys\nprint(sys.argv[1:])\nsys.exit(2)"
    any_bench.given_cases('[[case]]\nname = "only"\nargv = ["-v", "a b"]', reference)
    assert any_bench.case(reference).passed
    case = any_bench.case(reference.replace("(2)", "('no')"))
    assert "exit status: expected 2, got 1" in case.message
    assert case.input == "$ python answer.py -v 'a b'"


def test_files_and_folders_go_in_and_come_out(bench):
    reference = """
        import pathlib, shutil
        shutil.copytree("tree", "copy")
        open("count.txt", "w").write(str(len(list(pathlib.Path("tree").rglob("*")))))
    """
    case = '[[case]]\nname = "only"\nargv = []\ninputs = ["data/tree"]\n'
    case += 'outputs = ["copy", "count.txt"]'
    files = {"data/tree/a.txt": "a", "data/tree/deep/b.txt": "b", "data/tree/empty/.gitkeep": ""}
    bench.given_cases(case, reference, files=files)
    assert bench.case(reference).passed
    changed = bench.case(reference.rstrip() + "; open('copy/deep/b.txt', 'w').write('c')")
    assert "copy/deep/b.txt, line 1: expected 'b', got 'c'" in changed.message
    extra = bench.case(reference.rstrip() + "; open('copy/more', 'w')")
    assert "the folder copy should not have more" in extra.message


def test_one_case_can_have_limits_of_its_own(bench):
    cases = (
        TWO_NUMBERS + '[[case]]\nname = "tight"\nstdin = "1\\n1\\n"\nlimits = { memory_mb = 20 }'
    )
    result = bench.given_cases(cases, ADD).grade("room = bytes(50 << 20)\n" + ADD)
    assert [case.verdict for case in result.cases] == ["passed", "memory"]
