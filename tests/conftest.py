import signal
import sys

import hypothesis
import pytest
from support import Bench

from grader.common import language

# These hold a made-up teacher's tests, which the grader runs.
collect_ignore = ["suites/samples", "format2"]

# A shell's background job ignores Ctrl-C, and so would each command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _work_apart(tmp_path):
    """Commands write to the current folder, and behave otherwise under GitHub Actions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        for name in "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GRADER_TRACEBACK":
            patch.delenv(name, raising=False)
        yield
    language.use("en")  # Loading an assignment sets the whole process's language.


@pytest.fixture(autouse=True)
def _share_fork_servers(request):
    """A test that uses `monkeypatch` may change how a server starts, so it starts its own."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux" and "monkeypatch" not in request.fixturenames:
            import shared_launchers

            patch.setattr("grader.sandbox.forking.ForkLauncher", shared_launchers.borrow)
        yield


def pytest_sessionfinish():
    if "shared_launchers" in sys.modules:
        sys.modules["shared_launchers"].close_idle()


@pytest.fixture
def bench(tmp_path):
    """Grades under the strongest isolation that there is."""
    return Bench(tmp_path, portable=False)


@pytest.fixture(params=["native", "portable"])
def any_bench(request, tmp_path):
    return Bench(tmp_path, portable=request.param == "portable")
