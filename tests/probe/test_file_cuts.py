"""`grader hunt` shrinks input files, and keeps what belongs to their format."""

import json
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image
from support import grader_here, write

from grader.common import pixels
from grader.probe.inference.file_cuts import cuts


def shrunk(path, samples, needs, numbers=()):
    content = samples[0]
    while smaller := next(filter(needs, cuts(path, content, samples, numbers)), None):
        content = smaller
    return content


@pytest.mark.parametrize(
    ("path", "samples", "left"),
    [
        ("a.csv", [b"name,n\r\nann,1\r\nX,2\r\ncy,3\r\n"], b"name,n\r\nX,2\r\n"),
        ("a.in", [b"3\n10\nX\n12\n"], b"1\nX\n"),
        ("a.in", [b"go\n1\nX\nend\n", b"go\n5\nend\n"], b"go\nX\nend\n"),
        ("a.md", [b"one fish\nred X and blue fish\n"], b"X\n"),
        ("a.in", [b"..#\n.X.\n#..\n"], b"..#\n.X.\n#..\n"),
        ("a.in", [b"1\nX\n", b"7\n8\n"], b"1\nX\n"),
        ("a.bin", [b"\0\nX\n1\n"], b"\0\nX\n1\n"),
        ("a.json", [b'[{"a": "X", "at": [1, 2]}, {"a": "Y"}]'], b'[{"a": "X", "at": [1, 2]}]'),
        ("a.json", [b'{"a": ["b"], "b": ["X"]}'], json.dumps({"b": ["X"]}).encode()),
        ("a.json", [b"[X,\n1,\n"], b"[X,\n1,\n"),
    ],
)
def test_a_cut_keeps_the_format(path, samples, left):
    assert shrunk(path, samples, lambda content: b"X" in content) == left


def test_a_crop_keeps_the_mode_and_the_pixels_that_the_numbers_address():
    picture = pixels.encode(Image.new("RGB", (40, 30)))
    cropped = Image.open(BytesIO(shrunk("a.png", [picture], bool, [5, 35, 255])))
    assert (cropped.size, cropped.mode) == ((36, 6), "RGB")
    assert list(cuts("a.png", picture[:50], [], [])) == []


def test_hunt_cuts_a_file_in_a_folder_and_says_so():
    source = "def f(folder):\n    return sum({} for n in list(open(folder + '/n.csv'))[1:])"
    rows = "".join(f"{n}\n" for n in [*range(1, 12), -7, 3])
    config = 'file = "answer.py"\nreference = "solution.py"\nfunction = "f"\n'
    config += '[[case]]\nname = "c"\nargs = [{ input = "data" }]'
    files = {"data/n.csv": f"n\n{rows}", "data/about.bin": "\0"}
    write("a", {"assignment.toml": config, "solution.py": source.format("int(n)"), **files})
    write(".", {"answer.py": source.format("abs(int(n))")})
    status, said = grader_here("hunt a answer.py --out o")
    assert status == 1
    assert Path("o/data/n.csv").read_text() == "n\n-7\n"
    assert Path("o/data/about.bin").exists()
    assert "where data/n.csv contains:\n  n\n  -7\n" in said
    assert "Parts of its files were removed" in said
