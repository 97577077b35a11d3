"""Static checks of the course's rules, such as allowed imports and banned builtins.

`sandbox/guest/guard.py` enforces the rules on imports and builtins as the code runs, and the
engine enforces `recursive`. `wording.py` builds the message for every violation.
"""

from grader.rules.scanning import Scan, scan
from grader.rules.wording import describe, forbidden

__all__ = ["Scan", "describe", "forbidden", "scan"]
