import os
import signal
from contextlib import ExitStack

import pytest

from tests.loopback import serve
from tests.project import Project

_INHERITED = ("GIT_", "GITHUB_", "GITLAB_", "CI_", "AGENT_", "WAREHOUSE_")


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, and each process that a test starts would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """No test sees the machine's git settings, or the variables of the CI system that runs the tests."""
    for name in [name for name in os.environ if name.startswith(_INHERITED) or name in ("CI", "EMAIL")]:
        monkeypatch.delenv(name)
    config = tmp_path_factory.getbasetemp() / "gitconfig"
    config.write_text("[user]\nname = Analyst\nemail = analyst@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def project(tmp_path):
    """A repository on `main`, with no commits, whose agent is recorded."""
    return Project.create(tmp_path / "project")


@pytest.fixture
def demo(tmp_path):
    made = Project(tmp_path / "demo")
    made.root.mkdir()
    made.ok("init", "--demo")
    return made


@pytest.fixture
def http_agent(project):
    """Call it with a handler, and perhaps more agent settings, to give the project a loopback agent."""
    with ExitStack() as stack:

        def start(handler, settings=""):
            server = stack.enter_context(serve(handler))
            project.settings(f"agent: {{url: '{server.url}', {settings}}}\n")
            return server

        yield start
