"""A change to one of the agent's files, which may touch only the paths that the settings allow."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import normpath

from evalrepo.definitions.files import Files
from evalrepo.definitions.names import FOLDERS
from evalrepo.definitions.settings import Settings
from evalrepo.definitions.variables import expand, strings
from evalrepo.errors import EvalrepoError, Location


@dataclass(frozen=True, slots=True)
class Patch:
    """`old` occurs once in the file."""

    path: str
    old: str
    new: str

    def applied(self, files: Files, settings: Settings) -> bytes:
        if not is_allowed(self.path, settings):
            raise EvalrepoError(
                "`fixes.paths` does not allow a patch to this file", where=Location(self.path)
            )
        data, old = files.read(self.path), self.old.encode()
        if data is None or not old or data.count(old) != 1:
            raise EvalrepoError(
                "the patch no longer applies",
                where=Location(self.path),
                fix="Commit the file, run and diagnose again.",
            )
        return data.replace(old, self.new.encode())

    @property
    def lines(self) -> list[str]:
        sides = self.old.splitlines(), self.new.splitlines()
        return [
            line
            for line in difflib.unified_diff(*sides, self.path, self.path, lineterm="")
            if not line.startswith("@@")
        ]


def is_allowed(path: str, settings: Settings) -> bool:
    """Never a definition or the trusted data, whatever the patterns: that could weaken a test unlabelled."""
    parts = path.split("/")
    if (
        path != normpath(path)
        or parts[0].casefold() in FOLDERS
        or not all(part and not part.startswith(".") for part in parts)
    ):
        return False
    trusted = [each for _, each in strings((settings.tree.get("warehouse") or {}).get("files"))]
    if "metricflow" in settings.tree:
        project = (settings.tree["metricflow"] or {}).get("project", ".")
        trusted += [f"{project}/**/*.{ending}" for ending in ("sql", "csv", "yml")]
    return not _matches(path, map(expand, trusted)) and _matches(path, settings.read("fixes").fixes.paths)


def _matches(path: str, patterns: Iterable[str]) -> bool:
    return any(_fits(path.split("/"), normpath(each).split("/")) for each in patterns)


def _fits(parts: list[str], pattern: list[str]) -> bool:
    """As in a glob, only `**` crosses folders."""
    if pattern[:1] == ["**"]:
        return any(_fits(parts[start:], pattern[1:]) for start in range(len(parts) + 1))
    if not (parts and pattern):
        return parts == pattern
    return fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])


def patch_at(path: str, text: str, start: int, end: int, new: str) -> Patch:
    """Replace one span, with as many whole lines before it as make it unique."""
    first = text.rfind("\n", 0, text.rfind("\n", 0, start)) + 1 if "\n" in text[:start] else 0
    last = text.find("\n", end) % (len(text) + 1)
    while first and text.count(text[first:last]) > 1:
        first = text.rfind("\n", 0, first - 1) + 1
    return Patch(path, text[first:last], text[first:start] + new + text[end:last])
