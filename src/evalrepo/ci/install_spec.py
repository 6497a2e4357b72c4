"""Where a pipeline installs evalrepo from. Never by name: on PyPI that is another project."""

import json
import re
import shlex
import tomllib
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evalrepo.errors import EvalrepoError
from evalrepo.git.command import literal, try_git

_FORMS = (
    "git+https://HOST/PATH.git@COMMIT, a wheel's URL, or a path from the git root such as ./vendor/evalrepo"
)
_URL = re.compile(r"(?:evalrepo *(?:\[(?P<extras>[\w, -]*)\])? *@ *)?(?P<place>[a-z][a-z+]*://\S+)")
_PATH = re.compile(r"(?P<place>\.|[^@\[]*/[^\[]*|[^\[]+\.(?:whl|tar\.gz))(?:\[(?P<extras>[\w, -]*)\])?")
_LOGIN = re.compile(r"(?<=://)[^/]*@")
SECRET = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def requirement(spec: str, extras: set[str]) -> str:
    """Quote a spec as one shell word for pip, adding the extras. Only `${NAME}` is left to expand."""
    url = _URL.fullmatch(spec)
    if not (match := url or _PATH.fullmatch(spec)):
        raise EvalrepoError(
            "--install needs a URL or a path: the name evalrepo on PyPI belongs to another project",
            fix=f"Give {_FORMS}.",
        )
    place = match["place"]
    if _without_login(place) != place and not SECRET.search(
        urlsplit(place).netloc.rpartition("@")[0].split(":")[-1]
    ):
        fix = "Write ${NAME} in its place, and keep the value as a secret of that name."
        raise EvalrepoError("--install holds a credential, which would be committed", fix=fix)
    wanted = ",".join(sorted(extras | set(re.findall(r"[\w-]+", match["extras"] or ""))))
    brackets = f"[{wanted}]" if wanted else ""
    parts = SECRET.split(f"evalrepo{brackets} @ {place}" if url else place + brackets)
    return "".join(
        f'"${{{part}}}"' if index % 2 else shlex.quote(part) for index, part in enumerate(parts) if part
    )


def absent_path(top: Path, spec: str) -> str | None:
    """Return the path that the spec names, if pip would find nothing to install there."""
    if _URL.fullmatch(spec) or not (match := _PATH.fullmatch(spec)):
        return None
    path = top / match["place"]
    return None if path.is_file() or (path / "pyproject.toml").is_file() else match["place"]


def default_spec(top: Path) -> str:
    return spec_from(distribution("evalrepo").read_text("direct_url.json"), top)


def spec_from(direct_url: str | None, top: Path) -> str:
    """Make a spec, for the repository at `top`, from pip's record of where this copy came from."""
    record = json.loads(direct_url or "{}")
    url, vcs, inner = record.get("url", ""), record.get("vcs_info"), record.get("subdirectory", "")
    if url.startswith("file:"):
        path = Path(url2pathname(urlsplit(url).path), inner).resolve()
        if spec := _inside(path, top) or _from_clone(path, vcs["commit_id"] if vcs else "HEAD"):
            return spec
    elif url:
        url = _without_login(url)
        return _with_folder(f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url, inner)
    raise EvalrepoError(
        "this copy of evalrepo came from nowhere that a pipeline can reach",
        fix=f"Pass --install with {_FORMS}.",
    )


def _inside(path: Path, top: Path) -> str | None:
    if not path.is_relative_to(top):
        return None
    relative = path.relative_to(top)
    proof = relative / "pyproject.toml" if path.is_dir() else relative
    if not try_git(top, "ls-files", "--", literal(proof.as_posix())).text:
        return None
    return f"./{relative.as_posix()}" if relative.parts else "."


def _from_clone(path: Path, revision: str) -> str | None:
    """Make a spec for the clone that holds the path, if its remote has the commit."""
    if not (folder := next(filter(_is_source, (path, *path.parents)), None)):
        return None
    commit = try_git(folder, "rev-parse", "--verify", "--quiet", revision).text
    holders = try_git(
        folder, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/remotes"
    )
    remotes = sorted({line.partition("/")[0] for line in holders.text.split()})
    if not (remotes and try_git(folder, "ls-files", "pyproject.toml").text):
        return None
    url = try_git(folder, "config", f"remote.{'origin' if 'origin' in remotes else remotes[0]}.url").text
    # A runner has no SSH key.
    url = re.sub(r"^ssh://(?:[^/]*@)?([^/:]+)(?::\d+)?/", r"https://\1/", url)
    url = re.sub(r"^(?:[^/]*@)?([\w.-]{2,}):(?!//)/?", r"https://\1/", url)
    if not url.startswith(("https://", "http://")):
        return None
    inner = try_git(folder, "rev-parse", "--show-prefix").text.rstrip("/")
    return _with_folder(f"git+{_without_login(url)}@{commit}", inner)


def _is_source(folder: Path) -> bool:
    try:
        return bool(
            tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]["name"] == "evalrepo"
        )
    except (OSError, ValueError, KeyError):
        return False


def _without_login(url: str) -> str:
    """Remove the credentials from a URL. SSH's `git@` is not one."""
    return url if re.match(r"(git\+)?ssh://[^:/]*@", url) else _LOGIN.sub("", url, count=1)


def _with_folder(url: str, inner: str) -> str:
    return f"{url}#subdirectory={inner}" if inner else url
