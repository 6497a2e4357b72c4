"""Commits on people's branches. The git executable makes them, so that hooks and signing apply."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pygit2

from evalrepo.errors import EvalrepoError
from evalrepo.git.branches import Worktree
from evalrepo.git.checkout import OperationMarker, link_untracked
from evalrepo.git.command import git, literal, try_git
from evalrepo.git.repository import Repository
from evalrepo.names import DEFAULT_BRANCH

_OWN_SETTINGS = "config.worktree"
_KEEP_HASHES = "--cleanup=whitespace"  # a message may start with #


@contextmanager
def temporary_worktree(repository: Repository, head: str) -> Iterator[Worktree]:
    """Yield a temporary work tree, detached at `head`, with no files and no index yet."""
    # `git worktree add` would leave one in every listing, and half of one breaks `git fsck` and `git fetch`.
    # The files written here are those of gitrepository-layout(5).
    repository.state_dir.mkdir(exist_ok=True)
    with (
        TemporaryDirectory(prefix="evalrepo-", ignore_cleanup_errors=True) as outside,
        # Inside the git folder, where `includeIf "gitdir:..."` still finds the user's name and signing key.
        TemporaryDirectory(
            prefix="worktree-", dir=repository.state_dir, ignore_cleanup_errors=True
        ) as inside,
    ):
        folder, git_dir = Path(outside).resolve(), Path(inside)
        (git_dir / "HEAD").write_text(f"{head}\n", "ascii")
        (git_dir / "commondir").write_bytes(b"%b\n" % os.fsencode(repository.common_dir))
        (folder / ".git").write_bytes(b"gitdir: %b\n" % os.fsencode(git_dir))
        (git_dir / "info").mkdir()
        for name in ("info/sparse-checkout", _OWN_SETTINGS):
            if (repository.git_dir / name).exists():
                shutil.copy(repository.git_dir / name, git_dir / name)
        # The copied settings, or the shared ones, may name the user's own work tree.
        for setting in (("core.worktree", str(folder)), ("core.bare", "false")):
            git(repository.root, "config", "--file", str(git_dir / _OWN_SETTINGS), "--replace-all", *setting)
        yield Worktree(folder, git_dir)


def create_repository(root: Path, *, even_inside_another: bool) -> None:
    found = try_git(root, "rev-parse", "--show-prefix")
    if "not a git repository" in found.stderr or (even_inside_another and found.text):
        git(root, "init", "--quiet", f"--initial-branch={DEFAULT_BRANCH}")


def tracks_files(folder: Path) -> bool:
    return folder.is_dir() and bool(try_git(folder, "ls-files", "-z").stdout)


def default_branch(repository: Repository) -> str:
    """The best guess at production's branch in a repository that has history."""
    remote = repository.try_git("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").text
    known = next((name for name in (DEFAULT_BRANCH, "master") if repository.find_branch(name)), None)
    return (
        remote.removeprefix("refs/remotes/origin/")
        or known
        or repository.checked_out_branch()
        or DEFAULT_BRANCH
    )


def has_identity(repository: Repository) -> bool:
    return not any(
        repository.try_git("var", name).code for name in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")
    )


def require_identity(repository: Repository) -> None:
    if not has_identity(repository):
        fix = 'Run `git config --global user.name "Your Name"`, and the same for user.email.'
        raise EvalrepoError("git does not know who you are", fix=fix)


def commit_paths(
    repository: Repository, paths: Sequence[str], message: str, *, anonymous: bool = False
) -> str:
    """Commit these files as they are on disk, and nothing that someone else staged."""
    stand_in: tuple[str, ...] = ()
    if not anonymous:
        require_identity(repository)
    elif not has_identity(repository):
        name, email = repository.identity()
        stand_in = ("-c", f"user.name={name}", "-c", f"user.email={email}")
    specs = list(map(literal, paths))
    new = list(map(literal, repository.git("ls-files", "-z", "--others", "--", *specs).records))
    if new:
        repository.git("add", "--force", "--intent-to-add", "--", *new)
    parent = repository.head() or ""
    marker = OperationMarker.to_commit(repository.git_dir, parent)
    try:
        marker.write()
        repository.git(
            *stand_in, "commit", "--quiet", "--only", _KEEP_HASHES, "--message", message, "--", *specs
        )
    except BaseException:
        if (repository.head() or "") == parent:
            marker.remove()
        if new:
            repository.try_git("rm", "--cached", "--quiet", "--force", "--", *new)
        raise
    marker.remove()
    return repository.head() or ""


def repair_index(repository: Repository, paths: Sequence[str]) -> None:
    """Repair the index after git was killed between writing a commit and updating the index."""
    if not paths or not (parent := repository.commit_of("HEAD^")):
        return
    if not (marker := OperationMarker.to_commit(repository.git_dir, parent)).exists:
        return
    compare = ("diff", "--cached", "--name-only", "-z", "--relative", "--no-renames")
    now, before = (
        set(repository.git(*compare, commit, "--", *map(literal, paths)).records)
        for commit in ("HEAD", parent)
    )
    if behind := now - before:
        repository.git("reset", "--quiet", "--", *map(literal, behind))
    marker.remove()


def commit_tree(repository: Repository, tree: str, parents: Sequence[str], message: str) -> str:
    """Commit exactly this tree, on no branch yet. A temporary work tree gives the hooks something to check."""
    require_identity(repository)
    hooks = repository.git("rev-parse", "--path-format=absolute", "--git-path", "hooks").text
    with temporary_worktree(repository, parents[0]) as worktree:
        folder = worktree.folder
        git(folder, "read-tree", "--reset", "-u", tree)
        link_untracked(repository, folder)
        if parents[1:]:
            (worktree.git_dir / "MERGE_HEAD").write_text(f"{parents[1]}\n", "ascii")
            (worktree.git_dir / "MERGE_MODE").write_text("no-ff", "ascii")
            if os.access(Path(hooks, "pre-merge-commit"), os.X_OK):
                git(folder, "-c", f"core.hooksPath={hooks}", "hook", "run", "pre-merge-commit")
        options = ["--quiet", "--allow-empty", _KEEP_HASHES, "--message", message]
        options += ["--author={} <{}>".format(*repository.author)] if repository.author else []
        # Upkeep would go on in the background, in a folder that is gone by then.
        git(folder, "-c", f"core.hooksPath={hooks}", "-c", "maintenance.auto=false", "commit", *options)
        commit, committed = git(folder, "rev-parse", "HEAD", "HEAD^{tree}").text.split()
    if committed != tree:
        fix = "Apply the hook's changes in a commit of their own first."
        raise EvalrepoError("a commit hook changed the files, so the commit was not used", fix=fix)
    return commit


def trailers(repository: Repository, key: str, base: str, tip: str) -> list[tuple[str, str]]:
    """List a trailer's values, each with its commit, in the commits that `tip` has and `base` lacks."""
    shown = f"--format=%H%n%(trailers:key={key},valueonly,unfold)"
    span = [f"{base}..{tip}"]
    if repository.is_shallow and not repository.try_git("merge-base", base, tip).text:
        # Here the base's own ancestors cannot be told from the tip's, other than by their age.
        span.append(f"--since=@{repository.objects[base].peel(pygit2.Commit).commit_time}")
    found = repository.git("-c", "log.showSignature=false", "log", "-z", shown, *span, "--").records
    return [
        (record[:40], value.strip()) for record in found for value in record[41:].split("\n") if value.strip()
    ]
