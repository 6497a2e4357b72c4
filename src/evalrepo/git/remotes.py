"""Fetch, push and delete users' branches on a remote. Nothing here forces a push."""

import re
from collections.abc import Mapping
from urllib.parse import quote, urlencode

from evalrepo.errors import EvalrepoError
from evalrepo.git.branches import is_ancestor
from evalrepo.git.repository import Repository
from evalrepo.git.transport import RemoteLocked, RemoteMoved, download, list_refs, push

_HEADS = "refs/heads/"
_URL = re.compile(r"(?P<scheme>[a-z+]+)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>[^?#@]+)")
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[\w.-]{2,}):(?!//)(?P<path>[^?#@]+)")
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_OTHER_SITES = ("bitbucket.org", "dev.azure.com", "visualstudio.com", "codeberg.org", "amazonaws.com")


def choose_remote(repository: Repository, name: str | None = None) -> str:
    remotes = repository.remotes()
    if not remotes:
        raise EvalrepoError("this repository has no remote", fix="Add one with `git remote add origin URL`.")
    if name is None and (remotes[0] == "origin" or len(remotes) == 1):
        return remotes[0]
    chosen = name or _setting(repository, "remote.pushDefault")
    if chosen in remotes:
        return chosen
    listed = ", ".join(remotes)
    if name:  # it is not repeated, since it may be a URL with a token
        raise EvalrepoError("there is no remote of that name", fix=f"Name one of these: {listed}.")
    raise EvalrepoError(
        f"there are several remotes and none is origin: {listed}",
        fix="Choose one with `git config remote.pushDefault NAME`.",
    )


def download_branches(repository: Repository, remote: str, *patterns: str) -> dict[str, str]:
    """Fetch the commits of branches such as `main` and `env/*`, and give their tips. No ref moves."""
    listed = list_refs(repository, remote, *(_HEADS + each for each in patterns))
    tips = {name.removeprefix(_HEADS): tip for name, tip in listed.items()}
    download(
        repository, remote, [tip for each, tip in tips.items() if tip != tracked(repository, remote, each)]
    )
    return tips


def fetch_branch(repository: Repository, remote: str, branch: str) -> str | None:
    """Update the remote-tracking ref and give its tip: None if the remote has no such branch."""
    tip = download_branches(repository, remote, branch).get(branch)
    track(repository, remote, {branch: tip})
    return tip


def push_branch(repository: Repository, remote: str, branch: str) -> None:
    ref = _HEADS + branch
    if (tip := repository.ref(ref)) is None:
        raise EvalrepoError(f"there is no local branch {branch} to push")
    fix = "If the branch is protected there, make the change in an environment and open a pull request."
    try:
        push(repository, remote, [f"{ref}:{ref}"], branch, fix)
    except RemoteMoved:
        # The remote has the same words for a ref that it could not write.
        theirs = list_refs(repository, remote, ref).get(ref)
        if theirs and not is_ancestor(repository, theirs, tip):
            raise diverged(remote, branch) from None
        raise
    track(repository, remote, {branch: tip})
    if _setting(repository, f"branch.{branch}.merge") != ref:
        repository.git("config", f"branch.{branch}.remote", remote)
        repository.git("config", "--replace-all", f"branch.{branch}.merge", ref)


def delete_remote_branch(repository: Repository, remote: str, branch: str, *, old: str) -> None:
    """Delete a branch on the remote if it is still at `old`. One that is gone already is no error."""
    ref = _HEADS + branch
    try:
        fix = "Delete it on the hosting site."
        push(repository, remote, [f":{ref}"], f"deleting {branch}", fix, f"--force-with-lease={ref}:{old}")
    except RemoteLocked:
        raise
    except RemoteMoved:
        if list_refs(repository, remote, ref):
            raise EvalrepoError(
                f"{branch} has other commits on {remote} by now, so it was kept",
                fix="Fetch them with `evalrepo sync`, and look at them first.",
            ) from None
    track(repository, remote, {branch: None})


def diverged(remote: str, branch: str) -> EvalrepoError:
    """Make the error for a branch that has different commits here and on the remote."""
    return EvalrepoError(
        f"{branch} has diverged: {remote} has commits that are not on the branch here",
        fix=f"Join them with `git switch {branch}` and `git pull --no-rebase {remote} {branch}`, then try again.",
    )


def tracked(repository: Repository, remote: str, branch: str) -> str | None:
    """The tip of the remote-tracking branch."""
    return repository.ref(f"refs/remotes/{remote}/{branch}")


def track(repository: Repository, remote: str, tips: Mapping[str, str | None]) -> None:
    """Update the remote-tracking refs. None stands for a branch that the remote lacks."""
    # Deletions come first: `env/a` must go before `env/a/b` can be written.
    for branch, tip in sorted(tips.items(), key=lambda item: item[1] is not None):
        # Kept in the branch's own settings, which outlive `git fetch --prune` and go with the branch.
        if repository.ref(_HEADS + branch) and (shared := tip or last_shared(repository, remote, branch)):
            key, note = f"branch.{branch}.evalrepoShared", f"{remote} {shared}"
            if _setting(repository, key) != note:
                repository.git("config", key, note)
        if tip != (old := tracked(repository, remote, branch)):
            repository.move_ref(f"refs/remotes/{remote}/{branch}", tip, old=old)


def last_shared(repository: Repository, remote: str, branch: str) -> str | None:
    """Where the remote had this local branch when it was last seen there; None if it never was."""
    if tip := tracked(repository, remote, branch):
        return tip
    noted_for, _, noted = (_setting(repository, f"branch.{branch}.evalrepoShared") or "").partition(" ")
    if noted_for == remote:
        return noted
    # Plain git pushed it and pruned it, and kept no record of how far it went.
    upstream = [_setting(repository, f"branch.{branch}.{key}") for key in ("remote", "merge")]
    return repository.ref(_HEADS + branch) if upstream == [remote, _HEADS + branch] else None


def request_link(repository: Repository, remote: str, branch: str, base: str) -> str | None:
    """The page that opens a pull or merge request. A host is taken for GitHub unless it looks like another."""
    url = _setting(repository, f"remote.{remote}.url") or ""
    if not (found := _URL.match(url) or _SCP.match(url)):
        return None
    scheme, host = found.groupdict().get("scheme"), _SSH_HOSTS.get(found["host"], found["host"])
    path = quote(found["path"].strip("/").removesuffix(".git"), safe="/%")
    if scheme == "file" or "/" not in path or host.endswith(_OTHER_SITES):
        return None
    site = f"{scheme}://{host}{found['port'] or ''}" if scheme in ("http", "https") else f"https://{host}"
    if "gitlab" in host.lower() or path.count("/") > 1 or _has_only_gitlab_ci(repository, host):
        query = urlencode({"merge_request[source_branch]": branch, "merge_request[target_branch]": base})
        return f"{site}/{path}/-/merge_requests/new?{query}"
    return f"{site}/{path}/compare/{quote(base)}...{quote(branch)}?expand=1"


def _has_only_gitlab_ci(repository: Repository, host: str) -> bool:
    return "github" not in host.lower() and (repository.top / ".gitlab-ci.yml").exists()


def _setting(repository: Repository, key: str) -> str | None:
    config = repository.objects.config
    return config[key] if key in config else None  # noqa: SIM401 (it has no get)
