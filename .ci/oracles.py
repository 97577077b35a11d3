"""oracles.py FOLDER: checks the made-up courses' scores against the real tools. See .ci/oracles."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from nbgrader.api import Gradebook
from notebook_courses import COURSES, NOTEBOOK


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")


def otter_scores(course, folder):
    teacher = folder / "teacher"
    if course.tool == "otter assign":
        run(teacher, "otter", "assign", "--no-pdfs", "--no-run-tests", NOTEBOOK, "dist")
    else:
        data = [name for name in course.files if name.endswith(".txt")]
        run(teacher, "otter", "generate", "--output-path", "autograder.zip", *data)
    [autograder] = teacher.rglob("*.zip")
    for student in course.students:
        home = folder / "class" / student
        run(home, "otter", "run", "--autograder", autograder, "--output-dir", home, NOTEBOOK)
        tests = json.loads((home / "results.json").read_text())["tests"]
        yield {t["name"]: (t["score"], t["max_score"]) for t in tests if "max_score" in t}


def nbgrader_scores(course, folder):
    shutil.copytree(folder / "teacher", folder / "source" / "hw")
    run(folder, "nbgrader", "generate_assignment", "hw")
    for student in course.students:
        shutil.copytree(folder / "class" / student, folder / "submitted" / student / "hw")
    run(folder, "nbgrader", "autograde", "hw")
    with Gradebook(f"sqlite:///{folder}/gradebook.db") as gradebook:
        for student in course.students:
            grades = gradebook.find_submission_notebook(Path(NOTEBOOK).stem, "hw", student).grades
            to_mark = {grade.name for grade in grades if grade.needs_manual_grade}
            if to_mark != course.to_mark[student]:
                sys.exit(f"{student}: nbgrader leaves {to_mark} to a person")
            yield {g.name: (g.score, g.max_score) for g in grades if g.cell_type == "code"}


def main(work):
    os.environ["IPYTHONDIR"] = str(work / "ipython")
    os.environ["JUPYTER_RUNTIME_DIR"] = str(work / "jupyter")
    differences = 0
    for name, course in COURSES.items():
        course.write(work / name)
        scores = nbgrader_scores if course.tool == "nbgrader" else otter_scores
        for student, found in zip(course.students, scores(course, work / name), strict=True):
            expected = course.expected(student)
            print(f"{name}, {student}: {len(found)} questions")
            for question in sorted(found.keys() | expected.keys()):
                if found.get(question) != expected.get(question):
                    print(f"  {question}: {found.get(question)}, not {expected.get(question)}")
                    differences += 1
    print(f"{differences} scores differ from the real tools'.")
    return bool(differences)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
