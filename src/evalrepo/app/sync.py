"""Sync production and the environments' branches with a remote. Other branches are left alone."""

from dataclasses import dataclass
from typing import Literal

from evalrepo.app.project import Project
from evalrepo.errors import EvalrepoError, Problem
from evalrepo.evaluations.catalog import Catalog
from evalrepo.git.commits import advance, is_ancestor
from evalrepo.git.remotes import (
    choose_remote,
    diverged,
    download_branches,
    last_shared,
    push_branch,
    track,
)
from evalrepo.git.repository import Repository
from evalrepo.names import ENVIRONMENT_BRANCHES
from evalrepo.runs.source import production_branch
from evalrepo.versions.environments import is_protected, says_protected
from evalrepo.versions.sync_runs import Exchanged, sync_runs

State = Literal[
    "up_to_date", "pushed", "updated", "remote_only", "deleted_on_remote", "diverged", "stranded", "failed"
]


@dataclass(frozen=True)
class SyncRequest:
    remote: str | None = None  # None for origin, or the only one
    runs: bool = False  # exchange runs and baselines too
    dry_run: bool = False


@dataclass(frozen=True)
class BranchSync:
    branch: str
    state: State
    problem: Problem | None = None


@dataclass(frozen=True)
class Synced:
    remote: str
    branches: list[BranchSync]
    runs: Exchanged | None
    problems: list[Problem]


def sync(project: Project, request: SyncRequest) -> Synced:
    """Fast-forward and push the branches. A branch that cannot be synced is reported, and the rest go on.

    Only local writes hold the lock, since a remote may be slow or ask for a password.
    """
    repository, dry_run = project.repository, request.dry_run
    remote, production = choose_remote(repository, request.remote), production_branch(repository)
    theirs = download_branches(repository, remote, production, f"{ENVIRONMENT_BRANCHES}*")
    places = ("refs/heads/", f"refs/remotes/{remote}/")
    known = {
        ENVIRONMENT_BRANCHES + name
        for each in places
        for name in repository.refs(each + ENVIRONMENT_BRANCHES)
    }
    names = [production, *sorted((known | theirs.keys()) - {production})]
    if not dry_run:
        with project.lock():
            track(repository, remote, {branch: theirs.get(branch) for branch in names})

    branches = []
    for branch in names:
        ours, tip = repository.ref(f"refs/heads/{branch}"), theirs.get(branch)
        if ours is None:
            if tip:
                branches.append(BranchSync(branch, "remote_only"))
            continue
        try:
            decided = _decide(repository, remote, branch, ours, tip, is_production=branch == production)
            if decided.state == "pushed" and not dry_run:
                push_branch(repository, remote, branch)
            elif decided.state == "updated" and tip and not dry_run:
                with project.lock():
                    advance(repository, branch, tip, old=ours)
        except EvalrepoError as error:
            decided = BranchSync(branch, "failed", error.problem)
        branches.append(decided)

    problems, exchanged = [each.problem for each in branches if each.problem], None
    if request.runs:
        try:
            sync_runs(repository, remote, exchanged := Exchanged(), dry_run=dry_run)
        except EvalrepoError as error:
            problems.append(error.problem)
    return Synced(remote, branches, exchanged, problems)


def _decide(
    repository: Repository, remote: str, branch: str, ours: str, theirs: str | None, *, is_production: bool
) -> BranchSync:
    """Decide what to do with a local branch, given its tip here and on the remote."""
    if ours == theirs:
        return BranchSync(branch, "up_to_date")
    if theirs and is_ancestor(repository, ours, theirs):
        return BranchSync(branch, "updated")
    # The remote's own setting counts too, or a commit here that lifts the protection would be pushed.
    if is_production and (
        is_protected(repository) or (theirs and says_protected(Catalog(repository.files(theirs))))
    ):
        return BranchSync(branch, "stranded", _not_pushed(remote, branch, on_remote=bool(theirs)))
    if theirs and not is_ancestor(repository, theirs, ours):
        return BranchSync(branch, "diverged", diverged(remote, branch).problem)
    shared = None if theirs or is_production else last_shared(repository, remote, branch)
    if shared and is_ancestor(repository, ours, shared):
        gone = Problem(
            f"{branch} was deleted on {remote} and has nothing new, so it was not pushed again",
            fix=f"Delete it here with `evalrepo env delete {branch.removeprefix(ENVIRONMENT_BRANCHES)}`, "
            f"or bring it back with `git push {remote} {branch}`.",
            severity="warning",
        )
        return BranchSync(branch, "deleted_on_remote", gone)
    return BranchSync(branch, "pushed")


def _not_pushed(remote: str, branch: str, *, on_remote: bool) -> Problem:
    if not on_remote:
        fix = f"Publish it once with `git push -u {remote} {branch}`."
        return Problem(f"production ({branch}) is protected, and {remote} does not have it yet", fix=fix)
    return Problem(
        f"production ({branch}) is protected, so its commits that {remote} lacks were not pushed",
        fix="Move them to an environment: `evalrepo env create NAME`, `evalrepo env switch NAME`, "
        f"then `git branch --force {branch} {remote}/{branch}`.",
    )
