"""A change to one of the agent's files, which may touch only the paths that the settings allow."""

import difflib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import normpath

from evalrepo.definitions.files import Files
from evalrepo.definitions.names import FOLDERS
from evalrepo.definitions.settings import Settings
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
    """Never a definition, whatever the patterns: a patch could otherwise weaken a test unlabelled."""
    parts = path.split("/")
    plain = path == normpath(path) and all(part and not part.startswith(".") for part in parts)
    return (
        plain
        and parts[0].casefold() not in FOLDERS
        and any(fnmatchcase(path, each) for each in settings.read("fixes").fixes.paths)
    )


def patch_at(path: str, text: str, start: int, end: int, new: str) -> Patch:
    """Replace one span, with as many whole lines before it as make it unique."""
    first = text.rfind("\n", 0, text.rfind("\n", 0, start)) + 1 if "\n" in text[:start] else 0
    last = text.find("\n", end) % (len(text) + 1)
    while first and text.count(text[first:last]) > 1:
        first = text.rfind("\n", 0, first - 1) + 1
    return Patch(path, text[first:last], text[first:start] + new + text[end:last])
