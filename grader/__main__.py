"""`python -m grader`."""

import os
import sys

if __name__ == "__main__":
    # `-m` puts the current folder first, where a student's random.py would run as the grader's.
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]

    from grader.cli import main

    main()
