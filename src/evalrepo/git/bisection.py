"""The history that a bisection walks. git's own bisect state is never touched."""

from dataclasses import dataclass

from evalrepo.git.command import git
from evalrepo.git.repository import Repository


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
