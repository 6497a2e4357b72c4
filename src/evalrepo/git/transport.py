"""Talk to a remote with the user's own credentials. Only what is named moves, whatever git's settings say."""

import os
import re
import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from evalrepo.errors import EvalrepoError
from evalrepo.git.command import Locked, Outcome, try_git
from evalrepo.git.repository import Repository

_RACES = ("fetch first", "non-fast-forward", "stale info", "failed to update ref", "cannot lock ref")
_RACES_IN_NEWER_GIT = ("incorrect old value", "reference already exists", "reference does not exist")
SHARED = "refs/evalrepo/"
_OUTGOING = "refs/evalrepo-outgoing/"
_REFUSED = "Check that you may push there, and that the host accepts refs beside branches and tags."
_DELETIONS_AT_ONCE = 1000  # each takes two arguments, and a command line has a limit
Moves = Mapping[str, tuple[str | None, str | None]]  # a ref's old and new commit; None means no such ref


class RemoteMoved(EvalrepoError):
    """A push lost to commits that the remote has and this clone had not seen."""


class RemoteLocked(Locked, RemoteMoved):
    """A ref on the remote is locked. Most often another push is under way, so it is worth trying again."""


def list_refs(repository: Repository, remote: str, *patterns: str) -> dict[str, str]:
    """The remote's refs by their full names. A pattern is a name, or a folder that ends in `/*`."""
    heads = ["--heads"] if all(each.startswith("refs/heads/") for each in patterns) else []
    done = _remote_git(repository, "ls-remote", "--refs", *heads, "--", remote, *patterns)
    if done.code:
        raise _unreachable(remote, done)
    folders = tuple(each.removesuffix("*") for each in patterns if each.endswith("*"))
    listed = {line[41:]: line[:40] for line in done.text.split("\n")}
    # git matches a pattern against the end of a name.
    return {name: tip for name, tip in listed.items() if name in patterns or name.startswith(folders)}


def download(repository: Repository, remote: str, commits: Collection[str], *, whole: bool = False) -> None:
    """Fetch these commits and move no ref. `whole` brings their files into a partial clone too."""
    if not commits:
        return
    options = ["--quiet", "--no-tags", "--no-prune", "--no-prune-tags", "--refmap=", "--no-write-fetch-head"]
    options += ["--no-recurse-submodules", "--no-auto-gc", *(["--no-filter"] if whole else [])]
    wanted = "".join(f"{commit}\n" for commit in set(commits)).encode()
    if (done := _remote_git(repository, "fetch", *options, "--stdin", "--", remote, stdin=wanted)).code:
        raise _unreachable(remote, done)


def push(
    repository: Repository, remote: str, refspecs: Sequence[str], what: str, fix: str, *options: str
) -> None:
    """Push refspecs to a remote. `what` and `fix` go into the error if it refuses."""
    plain = ("-c", f"remote.{remote}.mirror=false", "push", "--porcelain", "--no-follow-tags")
    done = _remote_git(repository, *plain, "--recurse-submodules=no", *options, "--", remote, *refspecs)
    if not done.code:
        return
    if lock := done.lock:
        raise RemoteLocked(lock, f" on {remote}")
    reasons = {line.split("\t")[-1] for line in done.text.split("\n") if line.startswith("!\t")}
    if any(race in reason for reason in reasons for race in (*_RACES, *_RACES_IN_NEWER_GIT)):
        raise RemoteMoved(
            f"{what} changed on {remote} in the meantime: {_git_message(done)}", fix="Sync again."
        )
    if reasons:
        raise EvalrepoError(f"{remote} refused {what}: {_git_message(done, *sorted(reasons))}", fix=fix)
    if "failed to push some refs" in done.stderr:
        raise EvalrepoError(
            f"the push of {what} did not go through: {_git_message(done)}",
            fix="Put right what git or the pre-push hook reports, then repeat the command.",
        )
    raise _unreachable(remote, done)


def _remote_git(repository: Repository, *arguments: str, stdin: bytes = b"") -> Outcome:
    # git and ssh prompt on /dev/tty, not on stdin. ssh asks its askpass program instead, if told to.
    silent = {
        "GIT_TERMINAL_PROMPT": "0",
        "GCM_INTERACTIVE": "never",
        "SSH_ASKPASS_REQUIRE": "force",
        "SSH_ASKPASS": os.environ.get("SSH_ASKPASS") or "false",
    }
    return try_git(repository.root, *arguments, stdin=stdin, env=None if os.isatty(0) else silent)


def _unreachable(remote: str, done: Outcome) -> EvalrepoError:
    return EvalrepoError(
        f"the remote {remote} cannot be reached: {_git_message(done)}",
        fix=f"Check the network, its address and your git credentials, as with `git ls-remote {remote}`.",
    )


def _git_message(done: Outcome, *more: str) -> str:
    """git's words on one line, without the parts of a URL that may hold a password or token."""
    lines = [line.strip() for line in done.stderr.splitlines() if not line.startswith("hint:")]
    text = " ".join(dict.fromkeys([*more, *lines[:20]]))
    return re.sub(r"(://[^\s?]*)\?[^\s']*", r"\1", re.sub(r"://\S*@", "://", text)).rstrip(". ")


def includes(repository: Repository, tip: str, commit: str) -> bool:
    """Whether `commit` is `tip` or its ancestor. Only for evalrepo's own commits, which no shallow clone cuts."""
    return tip == commit or repository.objects.descendant_of(tip, commit)


def move_refs(repository: Repository, moves: Moves) -> bool:
    """Move all these refs or none. False if one of them was not at its old commit."""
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
    """Push runs' refs through one pattern, since git would compare each refspec with each ref."""
    if not (tips or repository.refs(_OUTGOING)):
        return
    with _outgoing(repository) as folder:
        move_refs(repository, {folder + name.removeprefix(SHARED): (None, tip) for name, tip in tips.items()})
        if tips:
            push(repository, remote, [f"{folder}*:{SHARED}*"], "the runs", _REFUSED)


@contextmanager
def _outgoing(repository: Repository) -> Iterator[str]:
    """Yield a new folder of refs, then delete it, and any that a killed push left to keep pruned runs alive."""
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
    """Delete refs on the remote, each only if it is still at that tip."""
    names = list(tips)
    for start in range(0, len(names), _DELETIONS_AT_ONCE):
        batch = names[start : start + _DELETIONS_AT_ONCE]
        leases = (f"--force-with-lease={name}:{tips[name]}" for name in batch)
        push(repository, remote, [f":{name}" for name in batch], "deleting pruned runs", _REFUSED, *leases)
