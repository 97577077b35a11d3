"""Makes `pytest --assignment=... --submission=...` work in a checkout that isn't installed."""

pytest_plugins = ["grader.pytest_plugin"]
