"""The files of one commit, read without touching the checkout."""

import posixpath
from pathlib import Path

import pygit2
from pygit2.enums import FileMode

from evalrepo import limits
from evalrepo.definitions.files import check_size
from evalrepo.git.command import git

_LINK_HOPS = 10


class TreeFiles:
    def __init__(
        self,
        objects: pygit2.Repository,
        top: Path,
        commit: str,
        prefix: str,
        label: str,
        limit: int | None = limits.FILE_BYTES,
    ) -> None:
        self._objects = objects
        self._top = top
        self._tree = objects[commit].peel(pygit2.Tree)
        self._prefix = prefix
        self._limit = limit
        self.label = label

    def read(self, path: str) -> bytes | None:
        entry = self._follow(posixpath.normpath(self._prefix + path))
        if not isinstance(entry, pygit2.Blob):
            return None
        data = self._bytes(entry)
        if self._limit:
            check_size(len(data), self.label + path, self._limit)
        return data

    def names(self, folder: str) -> list[str]:
        entry = self._follow(self._prefix + folder)
        if not isinstance(entry, pygit2.Tree):
            return []
        return sorted(f"{child.name}{'' if isinstance(child, pygit2.Blob) else '/'}" for child in entry)

    def blob_id(self, path: str) -> str | None:
        entry = self._follow(self._prefix + path)
        return str(entry.id) if isinstance(entry, pygit2.Blob) else None

    def _bytes(self, blob: pygit2.Blob) -> bytes:
        if blob.id in self._objects:
            return blob.data
        # A partial clone: only git can fetch what is missing.
        return git(self._top, "cat-file", "blob", str(blob.id)).stdout

    def _follow(self, path: str, hops: int = _LINK_HOPS) -> pygit2.Object | None:
        """Symbolic links lead where they would in a checkout, as long as they stay in the commit."""
        entry: pygit2.Object = self._tree
        steps = [step for step in path.split("/") if step]
        for depth, step in enumerate(steps):
            if not isinstance(entry, pygit2.Tree) or step not in entry:
                return None
            entry = entry[step]
            if isinstance(entry, pygit2.Blob) and entry.filemode == FileMode.LINK:
                target = self._bytes(entry).decode(errors="replace")
                onward = posixpath.normpath(posixpath.join(*steps[:depth], target, *steps[depth + 1 :]))
                return self._follow(onward, hops - 1) if hops and not onward.startswith("/") else None
        return entry
