import pytest

from evalrepo.git.repository import Repository
from evalrepo.runs.store.refs import Store, pin, pinned, pinned_runs
from tests.clones import refs, two_clones
from tests.project import RECORDED, Project


@pytest.fixture
def clones(project):
    return two_clones(project)


def store(clone):
    return Store(Repository.open(clone.root))


def run(clone):
    return clone("run", "--json").run["id"]


def share(*clones):
    for clone in clones:
        clone.ok("sync", "--runs")


def test_runs_leave_only_when_asked_even_from_a_shallow_clone(clones, tmp_path):
    one, remote, two = clones
    one.commit()
    one.ok("sync")
    shallow = remote.clone(tmp_path / "shallow", "--depth", "1")
    made = run(shallow)
    shallow.ok("sync")
    assert shallow.ok("sync", "--runs", "--dry-run", "--json").json["runs"]["pushed"] == [made]
    assert not remote.run_refs()
    share(shallow, two)
    assert two.run_refs() == remote.run_refs() == [f"refs/evalrepo/runs/{made}"]
    assert remote.git("rev-list", "--count", f"refs/evalrepo/runs/{made}") == "1"
    assert shallow.git("rev-list", "--count", "HEAD") == "1"
    assert not [name for name in refs(shallow) if "outgoing" in name]
    assert "no run was made in this clone" in two("runs", "show", "latest").err


def test_both_regrades_survive_a_push_that_lands_meanwhile(clones):
    one, remote, two = clones
    made = run(one)
    share(one, two)
    for clone in (one, two):
        clone.ok("regrade", made)
    one.hook(
        "pre-push", f"rm \"$0\"; git -C '{two.root}' push --quiet origin 'refs/evalrepo/*:refs/evalrepo/*'"
    )
    share(one, two)
    assert [len(store(clone).grading_ids(made)) for clone in (one, two)] == [3, 3]
    remote.git("fsck", "--strict")


def test_a_later_regrade_does_not_hide_resumed_answers(clones):
    one, _, two = clones
    one.answers(other=1)
    made = run(one)
    share(one, two)
    one.answers(orders=412)
    one.ok("run", "--resume", made)
    assert two("regrade", made).code == 2
    share(one, two)
    shown = two.ok("runs", "show", made, "--json")
    assert (shown.verdicts, shown.run["grading"]) == ({"orders": "pass"}, 3)
    assert two.ok("regrade", made, "--json").run["grading"] == 4


def test_another_roots_runs_and_baselines_stay_home(clones):
    one, remote, _ = clones
    team = Project(one.root / "team")
    team.settings(RECORDED)
    team.questions(orders=1)
    team.answers(orders=1)
    theirs, ours = run(team), run(one)
    pin(store(team), "production", theirs, theirs)
    assert pinned(store(one), "production") is None
    share(one)
    assert set(refs(remote)) == {"refs/heads/main", f"refs/evalrepo/runs/{ours}"}
    one.ok("runs", "prune", "--keep", "0")
    assert one.run_refs() == [f"refs/evalrepo/runs/{theirs}"]


def test_the_newest_pin_wins_in_both_clones(clones):
    one, _, two = clones
    for clone in (one, two):
        newest = run(clone)
        pin(store(clone), "fix/typo", newest, newest)
    share(two, one, two)
    assert pinned_runs(store(one)) == pinned_runs(store(two)) == {newest}
    assert pinned(store(one), "fix/typo").grading == newest


def test_a_pruned_run_stays_away_unless_another_clone_froze_or_pinned_it(clones):
    one, remote, two = clones
    plain, frozen, baseline = run(one), run(one), run(one)
    share(one, two)
    two.ok("runs", "freeze", frozen)
    pin(store(two), "production", baseline, baseline)
    one.ok("runs", "prune", "--keep", "0")
    share(one)
    assert not one.run_refs()
    assert not remote.run_refs()
    share(two, one)
    assert (
        one.run_refs() == remote.run_refs() == [f"refs/evalrepo/runs/{each}" for each in (frozen, baseline)]
    )
    assert store(two).has(plain)


def test_prune_spares_what_is_recent_frozen_or_pinned(clones):
    one = clones[0]
    plain, frozen, baseline, newest = (run(one) for _ in range(4))
    one.ok("runs", "freeze", frozen)
    pin(store(one), "production", baseline, baseline)
    for options in ((), ("--older-than", "1"), ("--keep", "1", "--dry-run")):
        one.ok("runs", "prune", *options)
        assert len(one.run_refs()) == 4
    done = one.ok("runs", "prune", "--keep", "1", "--json").json
    assert (done["pruned"], done["kept"]) == ([plain], {frozen: "frozen", baseline: "baseline"})
    assert store(one).ids() == [newest, baseline, frozen]
