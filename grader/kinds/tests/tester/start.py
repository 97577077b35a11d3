"""The script that starts a tester."""

import gc
import sys
from pathlib import Path
from types import ModuleType


def main() -> None:
    gc.disable()  # Starting makes little garbage. The server turns this on again.
    # Importing these packages would load most of the grader, which takes longer than pytest does.
    top = Path(__file__).parents[4]
    for name in "grader", "grader.kinds", "grader.kinds.tests", "grader.sandbox":
        package = sys.modules[name] = ModuleType(name)
        package.__path__ = [str(top.joinpath(*name.split(".")))]

    from grader.kinds.tests.tester import server

    server.main()


if __name__ == "__main__":
    main()
