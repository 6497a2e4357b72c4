"""A note of what git is about to do in a work tree. It tells a killed git's leftovers from edits that look alike."""

from dataclasses import dataclass
from pathlib import Path

from evalrepo.git.command import try_git


@dataclass(frozen=True)
class Intent:
    file: Path
    text: str

    @classmethod
    def to_check_out(cls, top: Path, git_dir: Path) -> "Intent":
        return cls(git_dir / "evalrepo-checkout", try_git(top, "rev-parse", "HEAD").text)

    @classmethod
    def to_commit(cls, git_dir: Path, parent: str) -> "Intent":
        return cls(git_dir / "evalrepo-commit", parent)

    @property
    def is_noted(self) -> bool:
        return self.file.exists() and self.file.read_bytes() == self.text.encode()

    def came_before(self, changed: Path) -> bool:
        return self.is_noted and self.file.stat().st_mtime_ns <= changed.stat().st_ctime_ns

    def note(self) -> None:
        self.file.write_bytes(self.text.encode())

    def forget(self) -> None:
        self.file.unlink(missing_ok=True)
