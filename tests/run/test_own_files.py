"""A student's own files are there when their code runs, and a reference may have modules."""

from pathlib import Path

import pytest
from support import grader_here, recorded, results, write

from grader.common.errors import AssignmentError
from grader.handout import kit, packing
from grader.loading import load as loading
from grader.sandbox.folders import without_clashes

READS = "def f(x):\n    return int(open('%s/k.txt' % 'data').read())\n"
OUTPUT = '[[case]]\nname = "only"\nargs = [{ output = "out.txt" }]'
TAX = "def vat(net):\n    return net // 4\n"
SHOP = "from tax import vat\ndef f(x):\n    return vat(100)\n"


def verdict(bench, source, files=None):
    write(bench.folder / "ada", files or {})
    return bench.grade_files({"ada/answer.py": source}).cases[0].verdict.value


@pytest.mark.parametrize(
    "source",
    [
        READS,
        "import os\ndef f(x):\n    return int(os.path.exists('data'))\n",
        "from pathlib import Path\ndef f(x):\n    return int('f(x)' in Path(__file__).read_text())",
        "import sys\ndef f(x):\n    return int('f(x)' in open(sys.argv[0]).read())\n",
    ],
)
def test_data_and_source_are_there(any_bench, source):
    assert verdict(any_bench, source, {"data/k.txt": "1"}) == "passed"


def test_a_program_and_a_test_find_them_too(bench):
    bench.given_cases('[[case]]\nname = "only"\nstdin = ""', "print(1)")
    assert verdict(bench, f"{READS}print(f(0))", {"data/k.txt": "1"}) == "passed"
    bench.given_tests("import answer\ndef test_it():\n    assert answer.f(0) == 1")
    assert verdict(bench, READS) == "passed"


def test_wrong_data_is_reported_as_a_wrong_result(bench):
    assert verdict(bench, READS, {"data/k.txt": "2"}) == "wrong"


def test_a_students_pytest_settings_change_nothing(any_bench):
    any_bench.given_tests("import answer\ndef test_it():\n    assert answer.f(0) == 1")
    settings = {"pytest.ini": "[pytest]\naddopts = --no-such-option", "pyproject.toml": "["}
    assert verdict(any_bench, READS, {"data/k.txt": "1", **settings}) == "passed"


def test_an_input_is_never_replaced(bench):
    case = '[[case]]\nname = "only"\nargs = [1]\ninputs = ["in.txt"]'
    reference = "def f(x):\n    return open('in.txt').read()\n"
    bench.given("", reference, case, {"in.txt": "theirs"})
    assert verdict(bench, f"open('k')\n{reference}", {"k": "", "in.txt": "mine"}) == "passed"


def test_a_handed_in_output_was_not_written(bench):
    bench.given("", "def f(name):\n    open(name, 'w').write('right')\n", OUTPUT)
    assert verdict(bench, "def f(name): pass", {"out.txt": "right"}) == "wrong"


def test_a_file_that_the_case_names_was_not_written(bench):
    reference = "def save():\n    with open('log.txt', 'w') as file: file.write('right')\n"
    bench.given_code("save()\nopen('log.txt').read()", reference)
    assert verdict(bench, "def save(): pass", {"log.txt": "right"}) != "passed"


def test_leftovers_do_not_spoil_a_listing(bench):
    source = "import os\ndef f(x):\n    return os.listdir(os.path.dirname(__file__))\n"
    bench.given("", source)
    assert verdict(bench, source, {"notes.txt": ""}) == "passed"


def test_the_file_on_the_disk_hides_no_library(bench):
    config = 'file = "colorsys.py"\nfunction = "f"\nreference = "solution.py"\n'
    files = {"assignment.toml": f'{config}[[case]]\nname = "only"\nargs = [1]'}
    bench.using(recorded(write("a", files | {"solution.py": "def f(x): return True"})))
    source = "open(__file__).close()\ndef f(x): return hasattr(__import__('colorsys'), 'ONE_THIRD')"
    assert bench.grade_files({"ada/colorsys.py": source}).cases[0].verdict.value == "passed"


def test_files_that_clash_are_left_out():
    files = dict.fromkeys(["IN.txt", "data", "out/a", "own", "own/b", "data/own"], b"")
    assert list(without_clashes(files, ["in.txt", "data/x", "out"])) == ["own", "data/own"]


def test_a_references_module_is_its_own(bench):
    bench.given("", SHOP, files={"tax.py": TAX})
    assert verdict(bench, SHOP) == "crashed"
    assert verdict(bench, SHOP, {"tax.py": "def vat(net): return 0"}) == "wrong"
    assert verdict(bench, SHOP, {"tax.py": TAX}) == "passed"
    assert not any(b"net // 4" in content for content in kit.build(bench.assignment).values())

    write(bench.assignment.folder, {"tax.py": TAX.replace("4", "5")})
    with pytest.raises(AssignmentError, match=r"stale: the reference's module tax\.py"):
        loading.load(bench.assignment.folder)


def test_a_references_module_is_its_own_under_tests(bench):
    tests = "import answer\ndef test_it():\n    assert answer.f(0) == 25"
    files = {"solution.py": SHOP, "tax.py": "from rates import vat", "rates.py": TAX}
    bench.given_tests(tests, 'reference = "solution.py"', files)
    assert grader_here(["verify", str(bench.assignment.folder)])[0] == 0
    assert verdict(bench, SHOP) != "passed"
    assert verdict(bench, SHOP, {"tax.py": "def vat(net): return 0"}) == "wrong"
    assert verdict(bench, SHOP, {"tax.py": TAX}) == "passed"
    assert not any(b"net // 4" in content for content in kit.build(bench.assignment).values())
    autograder = packing.pack(bench.assignment, for_students=False)
    assert not any(b"net // 4" in content for content in autograder.values())


def test_a_references_module_is_not_handed_out(bench):
    bench.given('handout = ["tax.py"]', SHOP, files={"tax.py": TAX})
    with pytest.raises(AssignmentError, match="would give away a module of the reference"):
        kit.build(bench.assignment)


def test_a_copy_takes_the_modules_of_a_reference_from_elsewhere():
    config = 'file = "a.py"\nfunction = "f"\nreference = "../solved/a.py"\n'
    write("a", {"assignment.toml": f'{config}[[case]]\nname = "only"\nargs = [1]'})
    write("solved", {"a.py": SHOP, "tax.py": TAX})
    recorded("a")
    assert grader_here("new b --from a")[0] == 0
    assert list(loading.load("b").exercises[0].reference_modules) == ["tax.py"]


def test_verify_says_how_to_add_a_reference(bench):
    bench.given_tests("import answer\ndef test_it():\n    assert answer.f(0) == 1")
    with pytest.raises(AssignmentError, match=r'add the line reference = "solution\.py"'):
        grader_here(["verify", str(bench.assignment.folder)])


def test_a_changed_data_file_is_graded_again(bench):
    folder = str(bench.given().assignment.folder)
    for content, score in ("1", 1), ("2", 0):
        write("class", {"ada/answer.py": READS, "ada/data/k.txt": content, "bo/answer.py": READS})
        grader_here(["grade", folder, "class", "--out", "out", "--jobs", "1"])
        assert {id: row["score"] for id, row in results(Path("out")).items()} == {
            "ada": score,
            "bo": 0,
        }


def test_a_reference_that_reads_its_own_file_has_written_nothing(bench):
    source = "def f(x):\n    with open(__file__) as file:\n        return bool(file.read())\n"
    bench.given("", source)
    assert verdict(bench, "def f(x): return True") == "passed"
    status, said = grader_here(["verify", str(bench.assignment.folder)])
    assert status == 0
    assert "writes" not in said


def test_a_file_that_the_reference_wrote_was_not_written(bench):
    load = "def load():\n    with open('table.txt') as file: return file.read()\n"
    save = "def save():\n    with open('table.txt', 'w') as file: file.write(%s)\n"
    bench.given_code("save()\nload()", load + save % "'1'")
    files = {"table.txt": "1", "k.txt": "1"}
    assert verdict(bench, f"{load}def save(): pass", files) == "crashed"
    assert verdict(bench, load + save % "open('k.txt').read()") == "passed"


@pytest.mark.parametrize("cases", ['function = "f"\n[[case]]\nname = "only"\nargs = [1]'])
def test_data_beside_src_is_there(bench, cases):
    files = {
        "assignment.toml": f'file = "src/answer.py"\nreference = "solution.py"\n{cases}',
        "solution.py": "def f(x): return 1",
        "test_it.py": "from src.answer import f\ndef test_it():\n    assert f(0) == 1",
    }
    bench.using(recorded(write("a", files)))
    write(bench.folder / "ada", {"data/k.txt": "1"})
    assert bench.grade_files({"ada/src/answer.py": READS}).cases[0].verdict.value == "passed"
