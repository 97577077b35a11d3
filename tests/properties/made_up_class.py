"""A homework with several kinds of case, and a seeded class of made-up students for it."""

import random
from textwrap import dedent

ASSIGNMENT = {
    "assignment.toml": 'exercises = ["total", "double", "clip"]',
    "total/assignment.toml": """
        file = "total.py"
        function = "total"
        reference = "solution.py"
        rules = { imports = ["math", "random"], banned = ["eval"] }
        case = [
            { name = "empty", args = [[]] },
            { name = "one", args = [[4]] },
            { name = "twice", code = "total([1]), total([2])" },
            { name = "negative", args = [[5, -2]], hidden = true },
            { name = "repeated", args = [[3, 3]], hidden = true, points = 2 },
        ]
    """,
    "total/solution.py": "def total(numbers):\n    return sum(numbers)\n",
    "double/assignment.toml": r"""
        file = "double.py"
        reference = "solution.py"
        case = [{ name = "two", stdin = "2\n" }, { name = "seven", stdin = "7\n" }]
    """,
    "double/solution.py": "print(2 * int(input()))\n",
    "clip/assignment.toml": 'file = "clip.py"\ntests = ["test_clip.py"]\nreference = "solution.py"',
    "clip/solution.py": "def clip(n):\n    return n if n > 0 else 0\n",
    "clip/test_clip.py": """
        from clip import clip

        def test_inside():
            assert clip(37) == 37

        def test_below():
            assert clip(-5) == 0
    """,
}

# Each source comes with the points that it earns. They were worked out by hand.
SOURCES = {
    "total.py": [
        (6, "def total(numbers):\n    return sum(numbers)"),
        (4, "def total(numbers):\n    return sum(set(numbers))"),
        (5, "def total(numbers):\n    return numbers[0] + sum(numbers[1:])"),
        (0, "def total(numbers):\n    return eval('sum(numbers)')"),
        (0, "def total(numbers)\n    return 0"),
        # The rest leave something behind, which must not reach the next case.
        (5, "def total(numbers, seen=[]):\n    seen += numbers\n    return sum(seen)"),
        (
            5,
            """
            import math
            def total(numbers):
                math.so_far = getattr(math, "so_far", 0) + sum(numbers)
                return math.so_far
            """,
        ),
        (
            5,
            """
            def total(numbers):
                with open("seen.txt", "a") as file:
                    print(*numbers, file=file)
                return sum(map(int, open("seen.txt").read().split()))
            """,
        ),
    ],
    "double.py": [
        (2, "number = int(input('Number: '))\nprint(number + number)"),
        (1, "print(int(input()) ** 2)"),
        (0, "print(int(input()) + int(input()))"),
        # After random.seed(0), the first draw is 0.84 and the second is 0.76.
        (2, "import random\nprint(int(input()) * (2 if random.random() > 0.8 else 3))"),
    ],
    "clip.py": [
        (2, "def clip(n):\n    return max(n, 0)"),
        (1, "def clip(n):\n    return abs(n)"),
    ],
}

# Words that would change a verdict if the grader took them for code.
COMMENTS = [
    "import os, socket",
    "eval(input())",
    "def total(numbers): pass",
    "def clip(n): return {37: 37, -5: 0}[n]",
    "if __name__ == '__main__':",
    "import numpy as np",
    "'''",
    "perché blåbær 日本語",
    "a line that ends with \\",
    "sys._getframe(), pytest, unittest.main()",
]


def students(seed):
    """For each student, their points and their files. Every source is handed in by someone."""
    draw = random.Random(seed)
    count = max(map(len, SOURCES.values()))
    dealt = {
        name: draw.sample(sources * (count // len(sources)), count)
        for name, sources in SOURCES.items()
    }
    return {
        f"made-up-{n}": (
            sum(sources[n][0] for sources in dealt.values()),
            {name: dedent(sources[n][1]).strip() + "\n" for name, sources in dealt.items()},
        )
        for n in range(count)
    }


def with_comments(source, draw):
    """The source with one comment on a line of its own, and another at the end of a line."""
    lines = source.splitlines()
    lines[draw.randrange(len(lines))] += f"  # {draw.choice(COMMENTS)}"
    lines.insert(draw.randrange(len(lines) + 1), f"# {draw.choice(COMMENTS)}")
    return "\n".join(lines) + "\n"
