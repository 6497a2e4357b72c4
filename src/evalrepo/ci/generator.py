"""Write a pipeline's file at the git root, or tell whether it is up to date."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evalrepo.ci.header import is_untouched, recorded_options
from evalrepo.ci.install_spec import default_spec
from evalrepo.ci.needs import Needs, needs_of
from evalrepo.ci.options import Options
from evalrepo.ci.rendering import name_of, render
from evalrepo.definitions.catalog import Catalog
from evalrepo.definitions.files import FolderFiles, decode, read_file
from evalrepo.definitions.names import DEFAULT_BRANCH
from evalrepo.errors import EvalrepoError, Location
from evalrepo.git.repository import Repository

GITLAB_FILE = ".gitlab-ci.yml"
_FOLDERS = {"github": ".github/workflows", "gitlab": ".gitlab"}

State = Literal["missing", "up_to_date", "out_of_date", "edited"]


@dataclass(frozen=True)
class Pipeline:
    host: str
    name: str
    path: str  # from the git root
    text: str
    state: State  # of the file that is there
    options: Options
    needs: Needs
    dropped: list[str]  # options that the file was made with, and that were not given again


def plan(
    repository: Repository, host: str, given: Options, *, checking: bool, catalog: Catalog | None = None
) -> Pipeline:
    """For the working tree's definitions, unless a `catalog` is given."""
    root = repository.prefix.rstrip("/")
    path = f"{_FOLDERS[host]}/{name_of(root, given.job)}.yml"
    present = _read(repository.top, path)
    recorded = recorded_options(present or "")
    if recorded and recorded.root != root and (repository.top / recorded.root / "evaluations").is_dir():
        message = f"this is the pipeline of {recorded.root}, whose name is too much like {root}"
        raise EvalrepoError(message, where=Location(path), fix="Rename one of the two folders.")

    options = recorded if recorded and given.model_fields_set <= {"job", "install"} else given
    if given.install:
        install, found = given.install, False
    elif recorded and (checking or not recorded.install_found):
        install, found = recorded.install, recorded.install_found
    else:
        # A check with no record fails whatever would be installed.
        install, found = "." if checking else default_spec(repository.top), True
    options = options.model_copy(update={"root": root, "install": install, "install_found": found})
    options.check()

    catalog = catalog or Catalog(FolderFiles(repository.root))
    needs = needs_of(catalog)
    suites = [each for each in options.evaluations if _is_suite(repository, catalog, each)]
    if 0 < len(suites) < len(options.evaluations):
        raise EvalrepoError(
            "one run cannot hold both suites and evaluations", fix="Name only one of the two kinds."
        )
    paths = [repository.prefix + each for each in suites]
    text = render(host, options, needs, catalog.production_branch() or DEFAULT_BRANCH, paths)
    dropped = sorted(recorded.model_fields_set - options.model_fields_set) if recorded else []
    return Pipeline(
        host, name_of(root, given.job), path, text, _state(present, text), options, needs, dropped
    )


def write(repository: Repository, pipeline: Pipeline, *, force: bool) -> list[str]:
    """The paths that were written. Someone's own .gitlab-ci.yml is never one of them."""
    if pipeline.state == "edited" and not force:
        raise EvalrepoError(
            "this file was edited or written by hand, so it was left alone",
            where=Location(pipeline.path),
            fix="Pass --force to replace it.",
        )
    files = {} if pipeline.state == "up_to_date" else {pipeline.path: pipeline.text}
    if pipeline.host == "gitlab" and not os.path.lexists(repository.top / GITLAB_FILE):
        files[GITLAB_FILE] = include_of(pipeline)
    for path, text in files.items():
        file = repository.top / path
        if not file.resolve().is_relative_to(repository.top):
            raise EvalrepoError("a link leads out of the repository", where=Location(path), fix="Remove it.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
    return list(files)


def include_of(pipeline: Pipeline) -> str:
    return f"include:\n  - local: {pipeline.path}\n"


def lacks_include(repository: Repository, pipeline: Pipeline) -> bool:
    return pipeline.host == "gitlab" and pipeline.path not in (_read(repository.top, GITLAB_FILE) or "")


def _is_suite(repository: Repository, catalog: Catalog, word: str) -> bool:
    """Refuses a word that is neither a file in the repository nor an evaluation."""
    if word not in catalog.evaluation_folder.paths and (file := repository.root / word).is_file():
        if not file.resolve().is_relative_to(repository.top):
            fix = "Move it into the repository, and commit it."
            raise EvalrepoError("a pipeline cannot reach this suite", where=Location(word), fix=fix)
        return True
    catalog.path_of(word)
    return False


def _read(top: Path, path: str) -> str | None:
    """git may check a file out with other line ends, which is no edit."""
    return decode(read_file(top / path, path), path).replace("\r\n", "\n") if (top / path).exists() else None


def _state(present: str | None, wanted: str) -> State:
    if present is None:
        return "missing"
    if present == wanted:
        return "up_to_date"
    return "out_of_date" if is_untouched(present) else "edited"
