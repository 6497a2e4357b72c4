import pytest


@pytest.fixture
def staged(project):
    project.questions(a=1)
    project.answers(a=1, b=2)
    project.commit()
    project.ok("env", "create", "staging")
    return project


def listed(project):
    return {each["name"]: each for each in project.ok("env", "list", "--json").json["environments"]}


def test_a_change_stays_in_its_environment(staged):
    assert staged.git("branch", "--show-current") == "main"
    staged.questions(a=1, b=3)
    staged.ok("env", "switch", "staging")
    staged.ok("save")
    staged("run")
    staged.ok("env", "switch", "production")
    staged.commit()
    staged.ok("run")
    found = listed(staged)
    assert [(each["ahead"], each["behind"], each["current"]) for each in found.values()] == [
        (0, 0, True),
        (1, 1, False),
    ]
    assert [each["last_run"]["summary"]["official"]["failed"] for each in found.values()] == [0, 1]
    assert "failed, 1/2" in staged.ok("env", "list").out


def test_only_whole_clean_runs_are_an_environments_result(staged):
    staged.settings("", "other")
    staged.commit()
    counted = staged.ok("run", "--json").run["id"]
    staged.ok("run", "sales")
    staged.ok("run", "--target", "other")
    staged.questions(a=2)
    staged("run")
    staged("regrade", counted)
    last = listed(staged)["production"]["last_run"]
    assert (last["id"], last["grading"]) == (counted, 1)


@pytest.mark.parametrize(
    "name", ["production", "Production", "staging", "STAGING", "../x", "a/b", "-f", "a b", "a..b", "x.lock"]
)
def test_a_bad_or_taken_name_is_refused(staged, name):
    before = staged.state()
    assert (staged("env", "create", "--", name).code, staged.state()) == (2, before)


def test_switching_never_overwrites_an_edit(staged):
    staged.questions(a=2)
    staged.commit()
    staged.questions(a=3)
    before = staged.state()
    assert (staged("env", "switch", "staging").code, staged.state()) == (2, before)


def test_switching_does_not_strand_a_detached_commit(staged):
    staged.git("switch", "--detach")
    staged.commit()
    assert "no branch holds" in staged("env", "switch", "staging").err
    staged.ok("env", "create", "kept", "--from", "HEAD")
    staged.ok("env", "switch", "staging")


def test_an_environment_on_the_remote_can_be_listed_and_entered(staged, tmp_path):
    clone = staged.clone(tmp_path / "clone")
    assert listed(clone)["staging"]["local"] is False
    clone.ok("env", "switch", "staging")
    assert clone.git("rev-parse", "--abbrev-ref", "@{upstream}") == "origin/env/staging"
    clone.ok("env", "switch", "production")
    clone.ok("env", "delete", "staging", "--remote")
    assert list(listed(clone)) == list(listed(staged)) == ["production"]


def test_unmerged_work_needs_force_and_squashed_work_does_not(staged):
    staged.ok("env", "switch", "staging")
    staged.questions(a=1, b=2)
    staged.ok("save")
    staged.ok("env", "create", "copy", "--from", "staging")
    assert "checked out" in staged("env", "delete", "staging", "--force").err
    staged.ok("env", "switch", "production")
    assert [staged("env", "delete", name).code for name in ("staging", "production")] == [2, 2]
    staged.ok("env", "delete", "copy", "--force")
    staged.git("merge", "--squash", "env/staging")
    staged.commit()
    staged.ok("env", "delete", "staging")
    assert list(listed(staged)) == ["production"]
