"""Static checks of the course's rules, such as allowed imports and banned builtins.

`sandbox/guest/guard.py` enforces the rules on imports and builtins as the code runs, and the
engine enforces `recursive`. `wording.py` builds the message for every violation.
"""

from grader.rules.calls import CallGraph
from grader.rules.scanning import Scan, scan
from grader.rules.style import validate_functions
from grader.rules.wording import describe, forbidden

__all__ = ["CallGraph", "Scan", "describe", "forbidden", "scan", "validate_functions"]
