"""Students agree on a wrong answer if theirs differ only in what the comparison ignores."""

import pytest
from PIL import Image
from support import png

from grader.model import answers
from grader.model.observed import Observed, Output

RED, BLUE = (Image.new("RGB", (9, 9), colour) for colour in ("red", "blue"))


def digest(form, content):
    return answers.digest(Observed({"only": Output(form, content)}))


@pytest.mark.parametrize(
    ("form", "one", "same", "other"),
    [
        (
            "value",
            {"dict": [[1, 2], [3, 4]]},
            {"dict": [[3, 4], [1, 2]]},
            {"dict": [[1, 4], [3, 2]]},
        ),
        ("value", [{"set": ["a", 1]}], [{"set": [1, "a"]}], [["a", 1]]),
        ("value", 0.1 + 0.2, 0.3, 0.31),
        ("value", [1, 2], {"like": ["Row", [1, 2], []]}, [2, 1]),
        ("value", 1, {"int": "1"}, True),
        ("value", {"int": "f" * 9000}, {"int": "F" * 9000}, {"unknown": 1}),
        ("printed", "a \nb\n", "a\nb", "a b"),
        ("file", png(RED), png(RED.convert("RGBA"), compress_level=0), png(BLUE)),
        ("file", png(RED)[:40], png(RED)[:40], png(RED)[:12]),
    ],
    ids=range(9),
)
def test_only_a_real_difference_splits_a_group(form, one, same, other):
    assert digest(form, one) == digest(form, same) != digest(form, other)


def test_the_hash_never_changes():
    """Symptom ids are made from it, and TAs have those in their overrides.toml."""
    assert digest("value", [1, 2.5, "a", {"tuple": [None]}]) == "92c687b0e209a411"
