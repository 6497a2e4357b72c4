"""Move people's branches without losing anything in any of their work trees."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalrepo.errors import Conflict, EvalrepoError
from evalrepo.git.checkout import OperationMarker, edited_in, leftovers_in
from evalrepo.git.command import git, literal, try_git
from evalrepo.git.merging import changed_paths
from evalrepo.git.repository import Repository

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class BranchMoved(Conflict):
    """The branch gained someone else's commit before it could be moved."""


@dataclass(frozen=True)
class Worktree:
    folder: Path
    git_dir: Path

    def refuse_if_busy(self) -> None:
        """Raise if a merge, rebase, cherry-pick or revert is in progress."""
        for marker, operation in _OPERATIONS.items():
            if (self.git_dir / marker).exists():
                raise EvalrepoError(
                    f"a {operation} is in progress in {self.folder}",
                    fix=f"Finish it, or give it up with `git {operation} --abort`.",
                )


def this_worktree(repository: Repository) -> Worktree:
    return Worktree(repository.top, repository.git_dir)


def worktree_of(repository: Repository, branch: str) -> Worktree | None:
    """Find the work tree where a branch is checked out. A rebase detaches HEAD, but still holds its branch."""
    ref = f"refs/heads/{branch}"
    # Where the git folder lies apart, as a submodule's does, the list gives that folder for this work tree.
    if repository.checked_out_branch() == branch or _is_rebasing(repository.git_dir, ref):
        return this_worktree(repository)
    for entry in repository.git("worktree", "list", "--porcelain").text.split("\n\n"):
        lines = entry.split("\n")
        folder = Path(lines[0].removeprefix("worktree "))
        holds = f"branch {ref}" in lines
        if not (holds or "detached" in lines):
            continue
        if not (folder / ".git").exists():
            if holds:
                fix = "If that folder is gone for good, run `git worktree prune`."
                if folder == repository.common_dir:  # git does not know where its files are
                    fix = "Repeat the command in the clone's main work tree."
                raise EvalrepoError(f"{branch} is checked out in {folder}, which cannot be reached", fix=fix)
            continue
        git_dir = Path(git(folder, "rev-parse", "--absolute-git-dir").text)
        if holds or _is_rebasing(git_dir, ref):
            return Worktree(folder, git_dir)
    return None


def _is_rebasing(git_dir: Path, ref: str) -> bool:
    return ref.encode() in (path.read_bytes().strip() for path in git_dir.glob("rebase-*/head-name"))


def advance(repository: Repository, branch: str, new: str, *, old: str | None) -> None:
    """Move a local branch forward from `old`, which is None for a branch that must not exist yet."""
    ref = f"refs/heads/{branch}"
    moved_meanwhile = BranchMoved(
        f"{branch} gained other commits in the meantime, so it was left alone", fix="Repeat the command."
    )
    if (worktree := worktree_of(repository, branch)) is None:
        if not repository.move_ref(ref, new, old=old):
            raise moved_meanwhile
        return
    worktree.refuse_if_busy()
    if repository.ref(ref) != old:
        raise moved_meanwhile
    # A fast-forward is its own compare-and-swap, and git refuses one that would overwrite an edit.
    options = ("--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore", "--no-squash", "--commit")
    merge = partial(try_git, worktree.folder, "merge", *options, new, env={"GIT_REFLOG_ACTION": "evalrepo"})
    marker = OperationMarker.to_check_out(worktree.folder, worktree.git_dir)
    if not (resumed := marker.exists):
        marker.write()
    done = merge()
    if done.code and not resumed:
        marker.remove()  # git was not killed, so an empty file is somebody's edit
    if done.code and not done.lock and old and repository.ref(ref) == old:
        done = merge() if _stage_leftovers(worktree, changed_paths(repository, old, new), new) else done
    if not done.code:
        marker.remove()
    if done.code and repository.ref(ref) != old:
        raise moved_meanwhile
    if done.code:
        done.refuse_if_locked()
        raise EvalrepoError(
            f"{branch} was left alone, since it cannot move in {worktree.folder}: {done.stderr}",
            fix="Commit or stash the edits there, then repeat the command.",
        )


def _stage_leftovers(worktree: Worktree, touched: set[str], target: str) -> bool:
    """Stage the files left by a killed fast-forward, which git takes for edits. False if real edits are there."""
    top = worktree.folder
    edited = touched.intersection(edited_in(top, ["."]))
    if leftovers_in(top, worktree.git_dir, edited, target) != edited:
        return False
    if written := [literal(path) for path in edited if (top / path).exists()]:
        git(top, "restore", f"--source={target}", "--staged", "--worktree", "--", *written)
    return bool(written)


def switch(repository: Repository, branch: str) -> None:
    """Check out a branch. Uncommitted edits come along; git refuses where they would be overwritten."""
    this_worktree(repository).refuse_if_busy()
    if repository.checked_out_branch() is None and (head := repository.head()):
        holders = repository.git(
            "for-each-ref", "--count=1", "--contains", head, "refs/heads", "refs/remotes", "refs/tags"
        )
        if not holders.text:
            fix = "Keep them with `evalrepo env create NAME --from HEAD`."
            raise EvalrepoError("this detached checkout has commits that no branch holds", fix=fix)
    start: tuple[str, ...] = (branch,)
    if not repository.ref(f"refs/heads/{branch}"):
        remote = next(
            each for each in repository.remotes() if repository.ref(f"refs/remotes/{each}/{branch}")
        )
        start = ("--create", branch, f"refs/remotes/{remote}/{branch}")
    done = repository.try_git("switch", "--quiet", "--no-overwrite-ignore", *start)
    if repository.checked_out_branch() != branch:
        done.refuse_if_locked()
        raise EvalrepoError(f"git did not switch to {branch}: {done.stderr}")


def is_ancestor(repository: Repository, older: str, newer: str) -> bool:
    return not repository.try_git("merge-base", "--is-ancestor", older, newer).code


def ahead_behind(repository: Repository, tip: str, base: str) -> tuple[int, int]:
    ahead, behind = repository.git("rev-list", "--left-right", "--count", f"{tip}...{base}").text.split()
    return int(ahead), int(behind)


def is_branch_name(repository: Repository, branch: str) -> bool:
    return not repository.try_git("check-ref-format", f"refs/heads/{branch}").code
