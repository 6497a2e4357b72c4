"""The merge of two commits, with definitions merged by question and field."""

from dataclasses import dataclass

from evalrepo.definitions.editing.merge import Conflict, merge_definition
from evalrepo.definitions.names import is_definition
from evalrepo.git.merging import merge_commits
from evalrepo.git.repository import Repository


@dataclass(frozen=True)
class Combined:
    tree: str | None
    conflicts: tuple[Conflict, ...]
    by_lines: bool


def combine(repository: Repository, ours: str, theirs: str) -> Combined:
    conflicts: list[Conflict] = []

    def resolve(
        path: str, base: bytes | None, our_data: bytes | None, their_data: bytes | None
    ) -> bytes | None:
        if our_data is None or their_data is None:
            conflicts.append(
                Conflict(path, None, None, "one side deleted or moved the file, and the other changed it")
            )
            return None
        merged = merge_definition(base, our_data, their_data, path)
        conflicts.extend(merged.conflicts)
        return merged.data

    merged = merge_commits(repository, ours, theirs, is_definition, resolve)
    conflicts += [
        Conflict(path, None, None, "both sides changed it, in ways that git cannot join")
        for path in merged.conflicts
    ]
    return Combined(merged.tree, tuple(conflicts), merged.by_lines)
