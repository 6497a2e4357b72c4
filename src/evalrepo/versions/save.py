"""`save`: validate some definitions, then commit just those."""

from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import splitext

from evalrepo.changes.diff import Change, diff_catalogs
from evalrepo.errors import Problem, raise_errors
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.validation import validate
from evalrepo.files import ChangedFiles, FolderFiles, NoFiles
from evalrepo.git.checkout import changed_definitions
from evalrepo.git.commits import catch_up_index, commit_paths
from evalrepo.git.repository import Repository
from evalrepo.names import EVALUATIONS, METRICS, check_id, is_definition
from evalrepo.versions.commit import with_trailers, writable_branch


@dataclass(frozen=True)
class Saved:
    branch: str
    commit: str | None  # None where nothing had changed
    files: list[str]
    changes: list[Change]
    left: list[str]  # changed definitions that were not part of it
    warnings: list[Problem]


def save(repository: Repository, names: Sequence[str], message: str | None, accept: str | None) -> Saved:
    """`names` are evaluations' ids or definitions' paths. None means each changed evaluation and metric."""
    branch, head = writable_branch(repository), repository.head()
    here = Catalog(FolderFiles(repository.root))
    before = Catalog(repository.files(head) if head else NoFiles())
    listed = changed_definitions(repository)
    changed = [path for path in listed if here.files.read(path) != before.files.read(path)]
    if names:
        wanted = {path for name in names for path in _paths(name, here, before)}
        paths = [path for path in changed if path in wanted]
    else:
        paths = [path for path in changed if path.startswith((f"{EVALUATIONS}/", f"{METRICS}/"))]
    paths += [path for path in _new_metrics(paths, here, before) if path not in paths]

    # What is checked is the commit as it will be, which other uncommitted edits are no part of.
    after = Catalog(ChangedFiles(before.files, {path: here.files.read(path) for path in paths}))
    problems = _problems(after, paths) + (here.evaluation_folder.problems if not names else [])
    raise_errors(problems)
    made = diff_catalogs(before, after)
    catch_up_index(repository, [*set(listed).difference(changed)])
    commit = None
    if paths:
        text = with_trailers(default_message(paths, made) if message is None else message, accept)
        commit = commit_paths(repository, paths, text)
    return Saved(branch, commit, paths, made, [path for path in changed if path not in paths], problems)


def _paths(name: str, here: Catalog, before: Catalog) -> set[str]:
    if is_definition(name) and (here.files.read(name) is not None or before.files.read(name) is not None):
        return {name}
    check_id(name, "an evaluation")
    return {
        each.evaluation_folder.paths[name] for each in (here, before) if name in each.evaluation_folder.paths
    } or {here.path_of(name)}


def _new_metrics(paths: Sequence[str], here: Catalog, before: Catalog) -> list[str]:
    """An evaluation cannot be valid in git without the metrics that it names."""
    files = (
        here.check_evaluation(each) for each, path in here.evaluation_folder.paths.items() if path in paths
    )
    names = set()
    for file, problems in files:
        raise_errors(problems)
        names |= file.metric_names if file else set()
    return [here.metric_folder.paths[name] for name in sorted(names - before.metric_folder.paths.keys())]


def _problems(after: Catalog, paths: Sequence[str]) -> list[Problem]:
    if any(path.startswith(f"{METRICS}/") for path in paths):
        paths = [*paths, EVALUATIONS]  # a metric can break any question that uses it
    return validate(after, paths).problems if paths else []


def default_message(paths: Sequence[str], made: Sequence[Change]) -> str:
    names = ", ".join(splitext(path.partition("/")[2])[0] for path in paths[:5])
    details = "\n".join(f"- {' '.join(change.words.split())[:200]}" for change in made[:20])
    return f"Update {names}\n\n{details}"
