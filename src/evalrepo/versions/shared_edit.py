"""Commit a change to an environment that others are changing too: merged with theirs or refused, never over it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from filelock import FileLock

from evalrepo.changes.diff import Change, diff_catalogs
from evalrepo.changes.merge import merge_definition
from evalrepo.errors import Conflict, EvalrepoError, Location, Problem, raise_errors
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.validation import validate
from evalrepo.files import ChangedFiles, check_size
from evalrepo.git.branches import BranchMoved
from evalrepo.git.repository import Repository
from evalrepo.runs.source import of_environment
from evalrepo.versions.commit import BranchEdit
from evalrepo.versions.save import default_message

Contents = Mapping[str, bytes | None]  # by path; None deletes the file

_TRIES = 5


@dataclass(frozen=True)
class Committed:
    environment: str
    commit: str  # the branch's tip, also where nothing changed
    changed: bool
    changes: list[Change]
    warnings: list[Problem]


@contextmanager
def one_at_a_time(repository: Repository) -> Iterator[None]:
    """Branches move by compare-and-swap anyway. Queueing spares many writers from undoing each other's work."""
    repository.state_dir.mkdir(exist_ok=True)
    with FileLock(repository.state_dir / "edits.lock"):
        yield


def commit_change(
    repository: Repository,
    env: str,
    change: Callable[[Catalog], Contents],
    *,
    base: str | None = None,
    message: str | None = None,
) -> Committed:
    """`base` is the commit that the person was looking at. Without one, the change is made to the newest."""
    with one_at_a_time(repository):
        for _ in range(_TRIES):
            with suppress(BranchMoved):
                return _attempt(BranchEdit.open(repository, env), env, change, base, message)
    raise BranchMoved(f"{env} keeps gaining other commits", fix="Try again.")


def refuse_if_changed(repository: Repository, env: str, base: str | None, evaluation_id: str) -> None:
    """For a change that replaces what is there, and so cannot be merged."""
    today = of_environment(repository, env).catalog
    path, seen = today.evaluation_folder.paths.get(evaluation_id), repository.commit_of(base or "")
    if path and seen and repository.files(seen).read(path) != today.files.read(path):
        raise Conflict(f"{evaluation_id} has a newer version than those that you saw", fix="Reload the page.")


def _attempt(
    edit: BranchEdit, env: str, change: Callable[[Catalog], Contents], base: str | None, message: str | None
) -> Committed:
    repository, today = edit.source.repository, edit.source.catalog
    if base is None or base == edit.tip:
        files = change(today)
    elif commit := repository.commit_of(base):
        seen = Catalog(repository.files(commit))
        mine = _differing(change(seen), seen)
        # Asking for what was there undoes the newer change, which a merge would take for no change at all.
        if not mine and _differing(change(today), today):
            raise _conflict([])
        files = {
            path: _merged(path, seen.files.read(path), today.files.read(path), data)
            for path, data in mine.items()
        }
    else:
        raise EvalrepoError(f"the base {base!r} is no commit of this repository")
    if not (files := _differing(files, today)):
        return Committed(env, edit.tip, False, [], [])
    for path, data in files.items():
        check_size(len(data or b""), path)
    after = Catalog(ChangedFiles(today.files, files))
    raise_errors(problems := validate(after, list(files)).problems)
    changes = diff_catalogs(today, after)
    commit = edit.commit(files, (message or "").strip() or default_message(list(files), changes))
    return Committed(env, commit or edit.tip, True, changes, problems)


def _differing(files: Contents, catalog: Catalog) -> Contents:
    return {path: data for path, data in files.items() if data != catalog.files.read(path)}


def _merged(path: str, base: bytes | None, newest: bytes | None, mine: bytes | None) -> bytes | None:
    if newest in (base, mine):
        return mine
    if newest is None or mine is None:
        raise _conflict([Problem("one of you deleted the file, and the other changed it", Location(path))])
    if (merged := merge_definition(base, newest, mine, path)).data is not None:
        return merged.data
    # Merged the other way round, "our side" is the person who reads the message.
    conflicts = merge_definition(base, mine, newest, path).conflicts or merged.conflicts
    raise _conflict([Problem(str(conflict)) for conflict in conflicts])


def _conflict(problems: list[Problem]) -> Conflict:
    return Conflict(
        "someone else changed the same thing in the meantime, so nothing was saved",
        fix="Look at the newest version, then make your change again.",
        problems=problems,
    )
