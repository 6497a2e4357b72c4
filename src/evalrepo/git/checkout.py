"""What the working tree holds beside its commit, and temporary copies of other commits."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evalrepo.definitions.names import FOLDERS, SUFFIXES
from evalrepo.git.command import git, literal
from evalrepo.git.repository import Repository


def current_branch(repository: Repository) -> str | None:
    """CI systems check out a bare commit, and name its branch in variables."""
    if branch := repository.checked_out_branch():
        return branch
    variable = os.environ.get
    return (
        variable("GITHUB_HEAD_REF")
        or (variable("GITHUB_REF_NAME") if variable("GITHUB_REF_TYPE", "branch") == "branch" else None)
        or variable("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME")
        or variable("CI_COMMIT_BRANCH")
        or None
    )


def changes(repository: Repository, paths: Sequence[str], *, untracked: bool) -> list[str]:
    """The files under these paths that differ from the last commit, relative to the top."""
    more = ("--untracked-files=all", "--ignored") if untracked else ("--untracked-files=no",)
    status = repository.git("status", "--porcelain", "-z", "--no-renames", *more, "--", *map(literal, paths))
    found = [(record[:2], record[3:]) for record in status.records]
    # status takes a file whose size changed for modified, even if only its line ends did.
    if any(state == " M" for state, _ in found):
        differing = repository.git(
            "diff", "--numstat", "-z", "--no-renames", "--no-relative", "--", *map(literal, paths)
        )
        really = {record.split("\t", 2)[2] for record in differing.records}
        return [path for state, path in found if state != " M" or path in really]
    return [path for _, path in found]


def is_dirty(repository: Repository, *, whole: bool) -> bool:
    """Whether a tracked file is edited, or a definition is not in git. `whole` looks beyond the root too."""
    if changes(repository, [str(repository.top) if whole else "."], untracked=False):
        return True
    new = (Path(path) for path in changes(repository, FOLDERS, untracked=True))
    return any(path.suffix.lower() in SUFFIXES and not path.name.startswith(".") for path in new)


@contextmanager
def export(repository: Repository, commit: str, *, whole: bool) -> Iterator[Path]:
    """The root of a temporary copy of a commit or tree, with links to the working tree's untracked files."""
    scope = literal("." if whole else repository.prefix or ".")
    with TemporaryDirectory(prefix="evalrepo-", ignore_cleanup_errors=True) as temporary:
        copy = Path(temporary).resolve() / repository.top.name
        (copy / repository.prefix).mkdir(parents=True)
        own = {"GIT_INDEX_FILE": str(Path(temporary, ".index")), "GIT_DIR": str(repository.git_dir)}
        own["GIT_WORK_TREE"] = str(copy)
        plain = (
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.fsmonitor=false",
        )
        git(copy, *plain, "read-tree", commit, env=own)
        paths = git(copy, *plain, "ls-files", "-z", "--", scope, env=own).stdout
        git(copy, *plain, "checkout-index", "-z", "--stdin", stdin=paths, env=own)

        untracked = git(repository.top, "ls-files", "-z", "--others", "--directory", "--", scope).records
        listed = git(repository.top, "ls-files", "-z", "--stage", "--", scope).records
        submodules = [record.partition("\t")[2] for record in listed if record.startswith("160000")]
        for path in (*untracked, *submodules):
            _link(repository.top / path, copy / path)
        yield copy / repository.prefix


def _link(source: Path, copy: Path) -> None:
    if source.name in ("__pycache__", ".git"):
        return
    if not os.path.lexists(copy):
        if not any(parent.is_symlink() or parent.is_file() for parent in copy.parents):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.symlink_to(source)
    elif source.is_dir() and copy.is_dir() and not copy.is_symlink():
        for child in source.iterdir():
            _link(child, copy / child.name)
