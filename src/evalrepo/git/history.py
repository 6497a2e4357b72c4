"""Read history, for versions and for bisecting. git's own bisect state is never touched."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone

import pygit2

from evalrepo.git.command import git, git_lines, literal
from evalrepo.git.repository import Repository, TreeFiles
from evalrepo.names import EVALUATIONS

# Paths here are from the top of the work tree, since the root may have been another folder once.


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: str
    email: str
    date: datetime
    message: str


def read_commit(repository: Repository, commit_id: str) -> Commit:
    commit = repository.objects[commit_id].peel(pygit2.Commit)
    author = commit.author
    name, email, message = (
        _text(raw, commit.message_encoding) for raw in (author.raw_name, author.raw_email, commit.raw_message)
    )
    try:
        date = datetime.fromtimestamp(author.time, timezone(timedelta(minutes=author.offset)))
    except (ValueError, OverflowError, OSError):  # git stores any number
        date = datetime.fromtimestamp(0, UTC)
    parents = tuple(str(parent) for parent in commit.parent_ids if parent in repository.objects)
    return Commit(commit_id, parents, name, email, date, message.strip())


def _text(raw: bytes, encoding: str | None) -> str:
    try:
        return raw.decode(encoding or "utf-8", "replace")
    except LookupError:
        return raw.decode(errors="replace")


def shallow_commits(repository: Repository) -> set[str]:
    """The commits at which a shallow clone's history is cut."""
    listed = repository.common_dir / "shallow"
    return set(listed.read_text().split()) if listed.exists() else set()


def first_parent_commits(
    repository: Repository, tip: str, paths: Sequence[str], *, since: str | None = None
) -> Iterator[str]:
    """Yield the first-parent commits that changed these paths, newest first."""
    return _commits(repository, paths, "--first-parent", tip, *([f"^{since}"] if since else []))


def merged_commits(repository: Repository, merge: Commit, paths: Iterable[str]) -> Iterator[str]:
    """Yield the commits to these paths that a merge brought in, newest first."""
    return _commits(
        repository, paths, "--no-merges", "--topo-order", *merge.parents[1:], f"^{merge.parents[0]}"
    )


def _commits(repository: Repository, paths: Iterable[str], *range_: str) -> Iterator[str]:
    return git_lines(repository.top, "rev-list", *range_, "--", *map(literal, paths))


def renamed_evaluations(repository: Repository, parent: str, commit: str) -> dict[str, str]:
    """The old path for each new one, among the files of any evaluations/ folder."""
    options = ("-r", "-z", "--name-status", "--find-renames", "-l0", "--diff-filter=R")
    records = git(
        repository.top, "diff-tree", *options, parent, commit, "--", f":(glob)**/{EVALUATIONS}/*"
    ).records
    return dict(zip(records[2::3], records[1::3], strict=True))


def files_under(repository: Repository, commit: str, prefix: str, label: str = "") -> TreeFiles:
    """The files of a commit, under a folder from the top that need not be today's root."""
    return TreeFiles(repository.objects, repository.top, commit, prefix, label)


@dataclass(frozen=True)
class CommitDetails:
    id: str
    author: str
    email: str
    date: str
    message: str
    files: list[str]  # from the top; for a merge, against its first parent


def ancestry_path(repository: Repository, older: str, newer: str) -> list[str]:
    """List the commits from an ancestor to a commit, both included, by first parents wherever possible."""
    listed = repository.git("rev-list", "--ancestry-path", "--parents", f"{older}..{newer}", "--").text
    graph = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
    line = [newer]
    while line[-1] != older:
        line.append(next(parent for parent in graph[line[-1]] if parent == older or parent in graph))
    return line[::-1]


def parents(repository: Repository, commit: str) -> list[str]:
    return repository.git("rev-parse", f"{commit}^@").text.split()


def fork_point(repository: Repository, one: str, other: str) -> str | None:
    return repository.try_git("merge-base", one, other).text or None


def describe(repository: Repository, commit: str) -> CommitDetails:
    shown = ("--no-show-signature", "--encoding=UTF-8", "--format=%aN%n%aE%n%aI%n%B")
    text = repository.git("log", "-1", *shown, commit, "--").stdout.decode(errors="replace")
    author, email, date, message = text.split("\n", 3)
    sides = (*parents(repository, commit)[:1], commit)
    files = git(repository.top, "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", *sides)
    return CommitDetails(commit, author, email, date, message.strip(), files.records)
