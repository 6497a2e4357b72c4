"""Imported once, by the process that the tests fork from. What it misses only costs time."""

import gc
from tempfile import TemporaryDirectory

import evalrepo.app.merge
import evalrepo.app.sync
import evalrepo.app.versions  # noqa: F401
import tests.faults.forks
import tests.faults.fuse  # noqa: F401
from tests.loopback import serve
from tests.project import Project

with TemporaryDirectory() as folder, serve(lambda _: "1") as agent:
    project = Project.create(folder)
    project.settings(f"agent: {{url: '{agent.url}'}}")
    project.questions(q=1)
    project.ok("run", "--json")
    project.ok("regrade", "latest")
gc.freeze()
