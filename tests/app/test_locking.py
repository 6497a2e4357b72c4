"""Commands that write the working tree, the index or a branch take turns."""

import shlex
import sys

import pytest
from filelock import FileLock

from tests.faults.forks import Fork

EVALREPO = f"{shlex.quote(sys.executable)} -m evalrepo"
WRITERS = {
    "save": ("save", "edited"),
    "restore": ("restore", "restored", "v1"),
    "archive": ("archive", "archived"),
    "switch": ("env", "switch", "other"),
    "merge": ("env", "merge", "staging"),
    "sync": ("sync",),
    "add": ("add", "added", "--question", "What is one?", "--id", "one", "--value", "1"),
    "add again": ("add", "added", "--question", "What is two?", "--id", "two", "--value", "2"),
}
OTHER_WRITERS = {
    "create": ("env", "create", "new"),
    "delete": ("env", "delete", "other"),
    "pipeline": ("ci", "github", "--install", "."),
    "init": ("init",),
}


@pytest.fixture
def busy(project, tmp_path):
    """Each of WRITERS has work to do, on files of its own. `unsaved` has an edit that none of them saves."""
    for name in ("edited", "restored", "archived", "unsaved"):
        project.questions(name, a=1)
    project.answers(a=1, b=2)
    project.commit()
    project.questions("restored", a=1, b=2)
    project.commit()
    project.git("branch", "env/other")
    project.git("switch", "--create", "env/staging")
    project.questions("merged", a=1)
    project.commit()
    project.git("switch", "--create", "env/shared", "main")
    project.questions("synced", a=1)
    project.commit()
    project.git("switch", "main")
    remote = project.clone(tmp_path / "remote", "--bare")
    project.git("remote", "add", "origin", remote.root)
    project.git("branch", "--force", "env/shared", "main")
    project.questions("edited", a=1, b=2)
    project.questions("unsaved", a=1, b=2)
    return project


def is_committed(project, path, words):
    """Whether the file has these words on either of the branches that may have been checked out."""
    return any(words in project.git("show", f"{each}:{path}", check=False) for each in ("main", "env/other"))


@pytest.mark.parametrize("order", [1, -1])
def test_of_many_writers_at_once_each_is_kept_or_says_that_it_was_refused(busy, order):
    unsaved = busy.read("evaluations/unsaved.yaml")
    forks = {name: Fork(busy, *words) for name, words in [*WRITERS.items()][::order]}
    done = {name: fork.wait() for name, fork in forks.items()}

    restored = (busy.git("show", f"{each}:evaluations/restored.yaml") for each in ("main", "env/other"))
    kept = {
        "save": is_committed(busy, "evaluations/edited.yaml", "id: b"),
        "restore": any("id: b" not in text for text in restored),
        "archive": is_committed(busy, "evaluations/archived.yaml", "archived: true"),
        "switch": busy.git("branch", "--show-current") == "env/other",
        "merge": is_committed(busy, "evaluations/merged.yaml", "id: a"),
        "sync": busy.git("rev-parse", "env/shared") == busy.git("rev-parse", "origin/env/shared"),
        "add": "id: one" in busy.read("evaluations/added.yaml"),
        "add again": "id: two" in busy.read("evaluations/added.yaml"),
    }
    # Only a merge can be overtaken, since its gate runs without the lock.
    if (merge := done["merge"]).code:
        assert (merge.code, "gained other commits" in merge.err, kept.pop("merge")) == (2, True, False)
    assert {name: (done[name].code, kept[name]) for name in kept} == dict.fromkeys(kept, (0, True)), done
    assert busy.read("evaluations/unsaved.yaml") == unsaved
    assert busy.git("status", "--porcelain").splitlines() == [
        " M evaluations/unsaved.yaml",
        "?? evaluations/added.yaml",
    ]
    busy.git("fsck", "--strict")


@pytest.fixture
def held(busy, monkeypatch):
    """Another command has the lock for longer than anyone waits."""
    monkeypatch.setattr("evalrepo.app.project._LOCK_SECONDS", 0)
    (busy.root / ".git/evalrepo").mkdir(exist_ok=True)
    with FileLock(busy.root / ".git/evalrepo/edits.lock"):
        yield busy


def test_no_writer_changes_anything_without_the_lock(held):
    before = held.state()
    for words in (WRITERS | OTHER_WRITERS).values():
        done = held(*words)
        assert (done.code, "another evalrepo command" in done.err, held.state()) == (2, True, before), words


def test_readers_and_the_merge_driver_need_no_lock(held):
    for words in (["validate"], ["history", "edited"], ["diff"], ["blame", "edited"], ["env", "list"]):
        held.ok(*words)
    held.ok("sync", "--dry-run")
    held.ok("env", "merge", "staging", "--dry-run")
    sides = [held.root / f"evaluations/{name}.yaml" for name in ("archived", "archived", "edited")]
    held.ok("merge-driver", *sides, "evaluations/archived.yaml")
    assert "id: b" in held.read("evaluations/archived.yaml")


def test_a_save_goes_through_while_a_merges_gate_asks_the_agent(project, http_agent):
    saves = []

    def answer(_):
        saves.append(Fork(project, "save").wait())
        return "1"

    http_agent(answer)
    project.questions(a=1)
    project.commit()
    project.git("switch", "--create", "env/staging")
    project.write("notes.txt", "new")
    project.commit()
    project.git("switch", "main")
    project.questions(a=1, b=1)
    merge = project("env", "merge", "staging")
    assert [each.code for each in saves] == [0]
    assert (merge.code, "gained other commits" in merge.err) == (2, True)
    assert (project.git("log", "-1", "--format=%s"), project.git("status", "--porcelain")) == (
        "Update sales",
        "",
    )


@pytest.mark.parametrize(
    ("hook", "command"),
    [
        ("post-commit", "save"),
        ("pre-commit", "archive"),
        ("post-checkout", "switch"),
        ("post-merge", "merge"),
    ],
)
def test_a_hook_may_call_a_command_that_writes(busy, hook, command):
    busy.hook(hook, f"{EVALREPO} env create hooked")
    done = Fork(busy, *WRITERS[command]).wait()
    assert (done.code, busy.git("branch", "--list", "env/hooked").strip()) == (0, "env/hooked"), done.err


def test_what_a_hook_leaves_running_waits_for_the_lock_like_any_other(busy, tmp_path, monkeypatch):
    busy.hook("post-commit", f"env | grep ^_EVALREPO_ > {tmp_path}/inherited")
    busy.ok("save", "edited")
    monkeypatch.setenv(*(tmp_path / "inherited").read_text().strip().split("="))
    monkeypatch.setattr("evalrepo.app.project._LOCK_SECONDS", 0)
    with FileLock(busy.root / ".git/evalrepo/edits.lock"):
        assert "another evalrepo command" in busy("archive", "archived").err
