"""How the command starts in an interpreter of its own."""

from pathlib import Path

from support import IDENTITY, grader, make_assignment, write


def test_a_students_file_never_stands_in_for_a_module_that_the_grader_imports():
    make_assignment("a")
    modules = "argparse.py", "json.py", "msgspec.py", "random.py"
    write("work", {"answer.py": IDENTITY} | dict.fromkeys(modules, "open('ran', 'w').close()"))
    assert "1 of 1 case" in grader("check", "../a", "answer.py", cwd="work", fresh=True)
    assert not Path("work/ran").exists()
