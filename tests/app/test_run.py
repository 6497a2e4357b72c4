import math

import pytest

from evalrepo.app.cache import CachedProject, Caches
from evalrepo.app.caller import Caller
from evalrepo.app.project import Project
from evalrepo.app.run import RunRequest, run
from evalrepo.errors import EvalrepoError, NotFound


@pytest.fixture
def changed(project):
    project.questions(a=1)
    project.answers(a=1)
    project.commit()
    project.questions(a=2)
    project.commit()
    return project


def on_a_server(root):
    return CachedProject(Caches(Project(root).repository))


@pytest.mark.parametrize("open_project", [Project, on_a_server])
@pytest.mark.parametrize(
    ("word", "kind", "verdict"), [("sales", "saved", "fail"), ("sales@v1", "frozen", "pass")]
)
def test_a_version_runs_alike_everywhere(changed, open_project, word, kind, verdict):
    done = run(open_project(changed.root), RunRequest(evaluations=(word,)), Caller())
    assert (done.kind, [result.verdict for result in done.results]) == (kind, [verdict])


@pytest.mark.parametrize("chosen", [{"baseline": "r.json"}, {"evaluations": ("s.json",)}])
def test_a_name_given_to_a_server_is_never_a_file(changed, chosen):
    changed("run", "--output", "r.json")
    changed.ok("export", "sales", "--output", "s.json")
    assert run(Project(changed.root), RunRequest(**chosen), Caller()).results
    with pytest.raises(NotFound):
        run(on_a_server(changed.root), RunRequest(**chosen), Caller())


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("env", " ", "`env` is empty"),
        ("repeat", 0, "`repeat` must be from 1"),
        ("concurrency", 10**6, "`concurrency` must be from 1"),
        ("timeout", math.inf, "finite"),
        ("budget", math.nan, "finite"),
        ("shard", (3, 2), "counts from 1"),
        ("layer", "e3e", "no layer"),
        ("statuses", ("gold",), "no status"),
    ],
)
def test_a_bad_value_is_refused_before_anything_is_asked(changed, name, value, words):
    with pytest.raises(EvalrepoError, match=words):
        run(Project(changed.root), RunRequest(**{name: value}), Caller())
    assert changed.run_refs() == []
