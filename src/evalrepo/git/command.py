"""Run the git executable on one folder, whatever repository the caller's environment points at."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evalrepo.errors import EvalrepoError

# git sets these for hooks. Inherited, they would aim us at the hook's index and work tree.
_HOOK_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)


@dataclass(frozen=True)
class Outcome:
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).rstrip("\n")

    @property
    def records(self) -> list[str]:
        """The output of a command that was given -z."""
        return [record for record in os.fsdecode(self.stdout).split("\0") if record]


def try_git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> Outcome:
    if any("\0" in each for each in arguments):
        raise EvalrepoError("git cannot take text that holds a NUL character", fix="Remove it.")
    variables = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    # Messages are matched in English, and a mere look must not rewrite the index.
    variables |= {"LANGUAGE": "C", "GIT_OPTIONAL_LOCKS": "0", **(env or {})}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments], input=stdin, capture_output=True, env=variables
        )
    except FileNotFoundError:
        raise EvalrepoError("git is not installed", fix="Install git and put it on the PATH.") from None
    return Outcome(done.returncode, done.stdout, done.stderr.decode(errors="replace").strip())


def git(folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Outcome:
    outcome = try_git(folder, *arguments, stdin=stdin, env=env)
    if outcome.code:
        verb = next(word for word in arguments if not word.startswith("-") and "=" not in word)
        raise EvalrepoError(
            f"git {verb} failed: {outcome.stderr or outcome.text or 'it said nothing, as when a hook refuses'}"
        )
    return outcome


def literal(path: str) -> str:
    """A pathspec that means this path and no pattern."""
    return f":(literal){path}"
