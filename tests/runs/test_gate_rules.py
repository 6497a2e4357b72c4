import pytest

from tests.project import RECORDED


@pytest.fixture
def request_(project):
    """A branch from main, on which the agent gets b wrong."""
    project.questions(a=1, b=2)
    project.answers(a=1, b=2)
    project.commit("Start\n\nAccept-Changes: an old reason")
    project.git("switch", "-c", "fix")
    project.answers(a=1, b=3)
    project.commit()
    return project


@pytest.mark.parametrize(
    "b", ["3", "{value: 2, tolerance: 60%}", "2\nstatus: trial", "2\nstatus: rejected", None]
)
def test_a_pull_request_cannot_turn_green_without_saying_why(request_, b):
    request_.questions(a=1, **{"b": b} if b else {})
    request_.commit()
    request_.ok("run")
    done = request_("run", "--base", "main", "--json")
    assert (done.code, "Accept-Changes" in done.json["gate"]["reasons"][0]) == (1, True)
    assert request_("regrade", "latest").code == 1
    request_.commit("Explain\n\nAccept-Changes: the data was restated")
    assert "the data was restated" in request_.ok("run", "--base", "main").out


def test_the_bases_gate_applies_whatever_is_accepted(request_):
    request_.settings(RECORDED + "gate: {min_pass_rate: 10%}\n")
    request_.commit("Lower\n\nAccept-Changes: why not")
    assert [request_("run", "--base", "main", *flags).code for flags in ((), ("--min-pass-rate", "10"))] == [
        1,
        1,
    ]


def test_what_the_base_gained_since_is_not_held_against_the_branch(request_):
    request_.answers(a=1, b=2)
    request_.commit()
    request_.git("switch", "main")
    request_.questions(a=1, b=2, c=3)
    request_.commit()
    request_.git("switch", "fix")
    request_.ok("run", "--base", "production")


def test_a_shallow_clone_is_held_against_the_bases_tip(request_, tmp_path):
    request_.questions(a=1)
    request_.commit()
    clone = request_.clone(tmp_path / "clone", "--depth", "1")
    assert "not in this clone" in clone("run", "--base", "origin/main").err
    clone.git("fetch", "--depth", "1", "origin", "main:refs/remotes/origin/main")
    assert [clone("run", "--base", name).code for name in ("origin/main", "main")] == [1, 1]


def test_a_suite_cannot_be_weakened_unseen(project):
    suite = '{"name": "S", "questions": [{"id": "a", "question": "A?", "expected_answer": %s}]}'
    project.answers(a=2)
    project.write("suite.json", suite % 1)
    project.commit()
    project.git("switch", "-c", "fix")
    project.write("suite.json", suite % 2)
    project.commit()
    assert (project("run", "suite.json").code, project("run", "suite.json", "--base", "main").code) == (0, 1)
    project.commit("Explain\n\nAccept-Changes: restated")
    project.ok("run", "suite.json", "--base", "main")
