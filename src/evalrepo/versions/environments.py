"""Environments are branches: list, create, switch to and delete them."""

from dataclasses import dataclass

from evalrepo.errors import Conflict, EvalrepoError
from evalrepo.git.branches import ahead_behind, is_ancestor, is_branch_name, switch, worktree_of
from evalrepo.git.checkout import current_branch
from evalrepo.git.merging import merge_commits, tree_of
from evalrepo.git.remotes import choose_remote, delete_remote_branch
from evalrepo.git.repository import Repository
from evalrepo.names import ENVIRONMENT_BRANCHES, PRODUCTION
from evalrepo.runs.run import Outline
from evalrepo.runs.source import branch_of, environment_names, of_environment, production_branch
from evalrepo.runs.store.journal import open_store
from evalrepo.runs.store.refs import scored_runs


@dataclass(frozen=True)
class Standing:
    """`ahead` and `behind` count commits, against production."""

    name: str
    branch: str
    commit: str | None
    current: bool
    local: bool
    ahead: int | None
    behind: int | None
    last_run: Outline | None


@dataclass(frozen=True)
class Deleted:
    name: str
    commit: str
    remains_on: list[str]  # remotes that still have the branch


def list_environments(repository: Repository) -> list[Standing]:
    names, here = environment_names(repository), current_branch(repository)
    production = repository.find_branch(production_branch(repository))
    last: dict[str | None, Outline] = {}
    for outline in scored_runs(open_store(repository)):
        last.setdefault(outline.header.environment, outline)
        if last.keys() >= set(names):
            break
    standings = []
    for name in names:
        branch = production_branch(repository) if name == PRODUCTION else ENVIRONMENT_BRANCHES + name
        tip, local = repository.find_branch(branch), bool(repository.ref(f"refs/heads/{branch}"))
        ahead, behind = ahead_behind(repository, tip, production) if tip and production else (None, None)
        standings.append(Standing(name, branch, tip, branch == here, local, ahead, behind, last.get(name)))
    return standings


def create(repository: Repository, name: str, start: str = PRODUCTION) -> str:
    """`start` is an environment, or any commit. Gives the commit at which the new one starts."""
    branch = branch_of(repository, name)
    if not is_branch_name(repository, branch):
        raise EvalrepoError(
            f"git allows no branch named {branch}", fix="Avoid `..`, and `.` or `.lock` at the end."
        )
    names = environment_names(repository)
    if taken := next((each for each in names if each.casefold() == name.casefold()), None):
        raise Conflict(
            f"the environment {taken} exists already", fix=f"Go there with `evalrepo env switch {taken}`."
        )
    commit = (
        (None if start in names else repository.commit_of(start))
        or of_environment(repository, start).commit
        or ""
    )
    if not repository.move_ref(f"refs/heads/{branch}", commit, old=None):
        raise Conflict(f"the environment {name} exists already")
    return commit


def switch_to(repository: Repository, name: str) -> str:
    source = of_environment(repository, name)
    if not source.catalog.files.names(""):
        raise EvalrepoError(
            f"{source.branch} does not have the folder {repository.prefix}", fix="Switch with git."
        )
    switch(repository, branch := source.branch or "")
    return branch


def delete(repository: Repository, name: str, *, force: bool, remote: bool) -> Deleted:
    if branch_of(repository, name) == production_branch(repository):
        raise EvalrepoError("production cannot be deleted")
    branch = of_environment(repository, name).branch or ""
    if worktree := worktree_of(repository, branch):
        fix = "Leave it first, with `evalrepo env switch production` there."
        raise EvalrepoError(f"{name} is checked out in {worktree.folder}", fix=fix)
    local = repository.ref(f"refs/heads/{branch}")
    copies = {
        each: tip for each in repository.remotes() if (tip := repository.ref(f"refs/remotes/{each}/{branch}"))
    }
    chosen = choose_remote(repository) if remote else ""
    doomed = [tip for tip in (local, copies.get(chosen)) if tip]
    if not doomed:
        raise EvalrepoError(f"{name} exists only on the remote", fix="Add --remote to delete it there.")
    if not force and not all(_is_merged(repository, tip) for tip in doomed):
        raise EvalrepoError(
            f"{name} has work that production lacks",
            fix=f"Merge it with `evalrepo env merge {name}`, or drop it with --force.",
        )
    if chosen in copies:
        delete_remote_branch(repository, chosen, branch, old=copies.pop(chosen))
    if local:
        if not repository.move_ref(f"refs/heads/{branch}", None, old=local):
            raise EvalrepoError(f"{name} gained other commits in the meantime, so it was kept")
        repository.try_git("config", "--remove-section", f"branch.{branch}")
    return Deleted(name, doomed[0], list(copies))


def _is_merged(repository: Repository, tip: str) -> bool:
    """A squash merge leaves no ancestry, so it is enough that merging again would change nothing."""
    for production in repository.branch_tips(production_branch(repository)):
        if is_ancestor(repository, tip, production):
            return True
        try:
            merged = merge_commits(repository, production, tip, lambda _: False, lambda *_: None)
        except EvalrepoError:
            continue
        if merged.tree == tree_of(repository, production):
            return True
    return False
