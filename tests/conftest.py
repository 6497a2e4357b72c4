import gc
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis.internal.conjecture import providers

from tests import loopback
from tests.project import Project

_INHERITED = ("GIT_", "GITHUB_", "GITLAB_", "CI_", "AGENT_", "WAREHOUSE_")
_DEMO_FILES = "demo/data/*.csv"
# The sample hooks would be most of each repository's files, and upkeep is one more process for each commit.
_GIT_CONFIG = """
[user]
name = Analyst
email = analyst@example.com
[init]
defaultBranch = main
templateDir =
[maintenance]
auto = false
[receive]
autogc = false
"""


def pytest_configure():
    gc.set_threshold(50_000)  # most of what a command builds lives until it ends
    # Hypothesis also draws constants from whatever source is loaded, so a seed alone would not fix its examples.
    providers._get_local_constants = lambda: providers._local_constants
    # A shell starts a background job with SIGINT ignored, and each process that a test starts would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # Spare the garbage collector its rounds of the modules and tests, which live until the end.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test sees the machine's git settings, or the variables of the CI system that runs the tests."""
    home = tmp_path_factory.getbasetemp()
    (home / "gitconfig").write_text(_GIT_CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_INHERITED) or name in ("CI", "EMAIL")]:
            patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_CEILING_DIRECTORIES", str(home))
        yield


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


@pytest.fixture(scope="session")
def demo_database(tmp_path_factory):
    """The demo's CSV files as evalrepo loads them."""
    import duckdb

    from evalrepo.warehouses.duckdb_database import find_tables, load_tables

    path = tmp_path_factory.mktemp("warehouse") / "demo.duckdb"
    with duckdb.connect(path) as connection:
        load_tables(connection, find_tables([_DEMO_FILES], Path(__file__).parents[1]), path.parent)
    return path


@pytest.fixture
def quick_demo(demo, demo_database):
    """The demo with its warehouse loaded already. Reading the CSV files is over half of a short run."""
    demo.replace("environments/production.yaml", f"files: {_DEMO_FILES}", f"url: duckdb:///{demo_database}")
    demo.commit("Add the evalrepo demo", "--amend")
    return demo


@pytest.fixture
def no_certificates(monkeypatch, tmp_path):
    """For plain HTTP on loopback, where loading the trusted certificates is most of what a new client costs."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "no-certificates"))


@pytest.fixture
def http_agent(project):
    """Call it with a handler, and perhaps more agent settings, to give the project a loopback agent."""
    with ExitStack() as stack:

        def start(handler, settings=""):
            server = stack.enter_context(loopback.serve(handler))
            project.settings(f"agent: {{url: '{server.url}', {settings}}}\n")
            return server

        yield start


@pytest.fixture
def serve():
    """Call it with a project, and perhaps the options of `serve`."""
    from tests.served import Served

    with ExitStack() as stack:

        def start(project, **options):
            stack.callback((served := Served(project, **options)).stop)
            return served

        yield start
