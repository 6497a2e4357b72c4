"""Have plain `git merge` and `git rebase` call evalrepo for definition files."""

import shlex
import sys
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

from evalrepo.git.command import try_git
from evalrepo.git.repository import Repository
from evalrepo.names import EVALUATIONS, FOLDERS, SUFFIXES

ATTRIBUTES = ".gitattributes"

_NAME = "evalrepo"
_SETTING = f"merge.{_NAME}.driver"
_LABELS = ("-L", "ours", "-L", "base", "-L", "theirs")
LINES = [f"{folder}/*{suffix} merge={_NAME}".encode() for folder in FOLDERS for suffix in SUFFIXES]


def configure(repository: Repository) -> None:
    """Register the merge driver in this clone's git settings."""
    # The full path, because an editor's git has another PATH. -P keeps the repository's files from being imported.
    program = shlex.quote(sys.executable).replace("%", "%%")
    # A failure that left no markers means that evalrepo did not run, so git merges the lines.
    command = (
        f"{program} -P -m evalrepo merge-driver -- %O %A %B %P || "
        f"{{ ! grep -q '^<<<<<<< ' %A && git merge-file {' '.join(_LABELS)} %A %O %B || exit 1; }}"
    )
    if repository.try_git("config", "--local", _SETTING).text != command:
        repository.git("config", "--local", "--replace-all", _SETTING, command)


def driver_problem(repository: Repository) -> str | None:
    """Say why git would merge evaluations line by line in this clone, or None if the driver is set up."""
    if repository.git("check-attr", "-z", "merge", "--", f"{EVALUATIONS}/any.yaml").records[-1] != _NAME:
        return f"{ATTRIBUTES} does not name evalrepo's merge driver"
    if not (command := repository.try_git("config", _SETTING).text.strip()):
        return "this clone lacks evalrepo's merge driver"
    program, called, _ = command.partition(" -P -m evalrepo ")
    if called and not which(shlex.split(program)[0].replace("%%", "%")):
        return "this clone's merge driver names an evalrepo that has moved"
    return None


def with_markers(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """The two sides in one file, with git's conflict markers, even where their lines would merge."""
    with TemporaryDirectory(prefix="evalrepo-") as temporary:
        folder = Path(temporary)
        for name, data in (("base", base), ("ours", ours), ("theirs", theirs), ("unrelated", b"\x01\n")):
            (folder / name).write_bytes(data)
        # Against an ancestor that shares no line with them, every difference between the sides is marked.
        for ancestor, options in (("base", ()), ("unrelated", ("-c", "merge.conflictStyle=merge"))):
            merged = try_git(folder, *options, "merge-file", "--stdout", *_LABELS, "ours", ancestor, "theirs")
            if merged.code and merged.stdout:
                return merged.stdout
    # git takes UTF-16 for binary, and marks nothing in it.
    return b"<<<<<<< ours\n%b\n=======\n%b\n>>>>>>> theirs\n" % (ours, theirs)
