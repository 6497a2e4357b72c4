"""Work on thousands of evalrepo's own refs with a few git processes."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from evalrepo.errors import EvalrepoError
from evalrepo.git.command import try_git
from evalrepo.git.repository import Repository
from evalrepo.git.transport import push

SHARED = "refs/evalrepo/"
_OUTGOING = "refs/evalrepo-outgoing/"
_REFUSED = "Check that you may push there, and that the host accepts refs beside branches and tags."
_DELETIONS_AT_ONCE = 1000  # each takes two arguments, and a command line has a limit

Moves = Mapping[str, tuple[str | None, str | None]]  # a ref's old and new commit; None means no such ref


def includes(repository: Repository, tip: str, commit: str) -> bool:
    """Without a process, so only for commits that evalrepo wrote: those are never cut short by a shallow clone."""
    return tip == commit or repository.objects.descendant_of(tip, commit)


def move_refs(repository: Repository, moves: Moves) -> bool:
    """Compare and swap, all or none. False where one of them was not at its old commit."""
    if not moves:
        return True
    absent = "0" * 40
    orders = "".join(f"update {name} {new or absent} {old or absent}\n" for name, (old, new) in moves.items())
    patient = ("-c", "core.filesRefLockTimeout=3000")
    done = try_git(repository.root, *patient, "update-ref", "--stdin", stdin=orders.encode())
    if done.code and all(repository.ref(name) == old for name, (old, _) in moves.items()):
        done.refuse_if_locked()
        raise EvalrepoError(f"git's refs could not be written: {done.stderr}")
    return not done.code


def push_refs(repository: Repository, remote: str, tips: Mapping[str, str]) -> None:
    """git compares each refspec with each ref, so the tips are gathered in a folder that one pattern names."""
    if not (tips or repository.refs(_OUTGOING)):
        return
    with _outgoing(repository) as folder:
        move_refs(repository, {folder + name.removeprefix(SHARED): (None, tip) for name, tip in tips.items()})
        if tips:
            push(repository, remote, [f"{folder}*:{SHARED}*"], "the runs", _REFUSED)


@contextmanager
def _outgoing(repository: Repository) -> Iterator[str]:
    """A new folder of refs. Those of a killed push go with it, or they would keep pruned runs alive."""
    from filelock import FileLock

    repository.state_dir.mkdir(exist_ok=True)
    with FileLock(repository.state_dir / "outgoing.lock"):
        try:
            yield f"{_OUTGOING}{secrets.token_hex(4)}/"
        finally:
            for lock in (repository.common_dir / _OUTGOING).rglob("*.lock"):
                lock.unlink(missing_ok=True)
            left = repository.refs(_OUTGOING)
            move_refs(repository, {_OUTGOING + name: (tip, None) for name, tip in left.items()})


def delete_remote_refs(repository: Repository, remote: str, tips: Mapping[str, str]) -> None:
    """Each only if it is still at that tip."""
    names = list(tips)
    for start in range(0, len(names), _DELETIONS_AT_ONCE):
        batch = names[start : start + _DELETIONS_AT_ONCE]
        leases = (f"--force-with-lease={name}:{tips[name]}" for name in batch)
        push(repository, remote, [f":{name}" for name in batch], "deleting pruned runs", _REFUSED, *leases)
