"""Grades Python assignments in a sandbox, and tells students what to fix.

The interface is the `grader` command, the pytest plugin, `grader.api`, `grader.hooks` and
`grader.world`. The rest is internal.
"""

__version__ = "0.1.0"
