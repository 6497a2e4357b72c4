"""Commits on people's branches. The git executable makes them, so that hooks and signing apply."""

from collections.abc import Sequence
from pathlib import Path

from evalrepo.definitions.names import DEFAULT_BRANCH
from evalrepo.errors import EvalrepoError
from evalrepo.git.command import git, literal, try_git
from evalrepo.git.repository import Repository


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


def commit_paths(
    repository: Repository, paths: Sequence[str], message: str, *, anonymous: bool = False
) -> str:
    """Commit these files as they are on disk, and nothing that someone else staged."""
    stand_in: tuple[str, ...] = ()
    if not has_identity(repository):
        if not anonymous:
            fix = 'Run `git config --global user.name "Your Name"`, and the same for user.email.'
            raise EvalrepoError("git does not know who you are", fix=fix)
        name, email = repository.identity()
        stand_in = ("-c", f"user.name={name}", "-c", f"user.email={email}")
    specs = list(map(literal, paths))
    new = list(map(literal, repository.git("ls-files", "-z", "--others", "--", *specs).records))
    if new:
        repository.git("add", "--force", "--intent-to-add", "--", *new)
    try:
        repository.git(*stand_in, "commit", "--quiet", "--only", "--message", message, "--", *specs)
    except BaseException:
        if new:
            repository.try_git("rm", "--cached", "--quiet", "--force", "--", *new)
        raise
    return repository.head() or ""
