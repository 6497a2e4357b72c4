"""A temporary work tree that git keeps no record of, so that a killed command leaves nothing to repair.

`git worktree add` would leave one in every listing, and half of one breaks `git fsck` and `git fetch`.
The files written here are those of gitrepository-layout(5).
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evalrepo.git.branches import Worktree
from evalrepo.git.command import git
from evalrepo.git.repository import Repository

_OWN_SETTINGS = "config.worktree"


@contextmanager
def temporary_worktree(repository: Repository, head: str) -> Iterator[Worktree]:
    """Detached at `head`, with no files and no index yet."""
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
