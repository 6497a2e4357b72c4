import pytest

from tests.clones import refs, two_clones
from tests.loopback import Reply
from tests.project import RECORDED


@pytest.fixture
def clones(project):
    return two_clones(project)


def states(done):
    return {each["branch"]: each["state"] for each in done.json["branches"]}


def test_branches_travel_and_nothing_else_does_whatever_the_settings(clones, tmp_path):
    one, remote, _ = clones
    two = remote.clone(tmp_path / "narrow", "--depth", "1")
    two.git("tag", "mine")
    for key in ("push.followTags", "remote.origin.mirror", "fetch.prune", "fetch.pruneTags"):
        for clone in (one, two):
            clone.git("config", key, "true")
    tip = one.commit()
    one.git("tag", "--annotate", "--message", "Private", "v1")
    one.git("branch", "env/a")
    one.git("branch", "private")
    before = refs(one), refs(remote)
    assert states(one.ok("sync", "--dry-run", "--json")) == {"main": "pushed", "env/a": "pushed"}
    assert (refs(one), refs(remote)) == before
    one.ok("sync")
    assert refs(remote) == {"refs/heads/main": tip, "refs/heads/env/a": tip}
    assert states(two.ok("sync", "--json")) == {"main": "updated", "env/a": "remote_only"}
    assert refs(two)["refs/remotes/origin/env/a"] == two.git("rev-parse", "HEAD") == tip
    assert "refs/heads/env/a" not in refs(two)
    assert two.git("tag") == "mine"


def test_a_diverged_branch_does_not_hold_up_the_others(clones):
    one, remote, two = clones
    theirs = two.commit("Theirs")
    two.ok("sync")
    one.commit("Ours")
    one.git("branch", "env/a")
    done = one("sync", "--json")
    assert (done.code, states(done)) == (2, {"main": "diverged", "env/a": "pushed"})
    assert "git pull --no-rebase origin main" in done.err
    assert refs(remote)["refs/heads/main"] == theirs


@pytest.mark.parametrize("pruned_by_git", [False, True])
def test_a_deleted_environment_returns_only_with_new_commits(clones, pruned_by_git):
    one, remote, _ = clones
    one.git("switch", "--create", "env/a")
    one.commit()
    one.ok("sync")
    remote.git("branch", "-D", "env/a")
    if pruned_by_git:
        one.git("fetch", "--prune")
    for _ in range(2):
        done = one.ok("sync", "--json")
        assert states(done)["env/a"] == "deleted_on_remote"
        assert "evalrepo env delete a" in done.err
    one.commit("More")
    assert states(one.ok("sync", "--json"))["env/a"] == "pushed"


def test_a_local_commit_cannot_lift_the_protection(clones):
    one, remote, _ = clones
    one.settings(f"{RECORDED}protected: true\n")
    tip = one.commit()
    one.git("push")
    one.settings(RECORDED)
    one.commit()
    done = one("sync")
    assert done.code == 2
    assert "evalrepo env create NAME" in done.err
    assert refs(remote)["refs/heads/main"] == tip


@pytest.mark.parametrize(
    ("hook", "words"), [("pre-receive", "origin refused main"), ("pre-push", "pre-push")]
)
def test_a_refusal_is_explained(clones, hook, words):
    one, remote, _ = clones
    one.hook(hook, "echo Not today >&2; exit 1")
    remote.git("config", "core.hooksPath", one.root / ".git/hooks")
    one.commit()
    done = one("sync")
    assert done.code == 2
    assert words in done.err
    assert "Not today" in done.err


def test_a_missing_or_unreachable_remote(project, http_agent):
    project.commit()
    assert "git remote add origin URL" in project("sync").err
    server = http_agent(lambda _: Reply(status=401))
    project.git("remote", "add", "origin", server.url.replace("://", "://s3cret:s3cret@") + "?key=s3cret")
    done = project("sync", "--json")
    assert done.code == 2
    assert "cannot be reached" in done.err
    assert "s3cret" not in done.text
