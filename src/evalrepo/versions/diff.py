"""What the arguments of `diff` mean: two trees, and perhaps one evaluation in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalrepo.changes.change import Change
from evalrepo.changes.diff import diff_catalogs
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.catalog import Catalog
from evalrepo.files import FolderFiles, NoFiles
from evalrepo.git.merging import merge_base
from evalrepo.git.repository import Repository
from evalrepo.names import PRODUCTION, did_you_mean
from evalrepo.runs.source import environment_names, of_environment
from evalrepo.versions.history import is_environment, resolve_version, revision_of


@dataclass(frozen=True)
class Side:
    label: str
    commit: str | None  # None for the working tree, and before the first commit
    catalog: Catalog


@dataclass(frozen=True)
class Comparison:
    old: Side
    new: Side
    changes: list[Change]


def compare(repository: Repository, words: Sequence[str], env: str | None) -> Comparison:
    """A word is an evaluation, ID@VERSION, an environment or any other name of a commit."""
    if len(words) > 2:
        raise EvalrepoError("diff compares two things at most", fix="See `evalrepo diff --help`.")
    if any("@" in word for word in words):
        return _versions(repository, words, env)
    old, new = _brought_by(repository, env) if env else (_last_commit(repository), _working_tree(repository))
    if not words:
        return _between(old, new)
    known = {*old.catalog.evaluation_folder.paths, *new.catalog.evaluation_folder.paths}
    if len(words) == 1 and words[0] in known:
        return _between(old, new, words[0])
    for word in words:
        if env or not (
            is_environment(repository, word) or repository.commit_of(word) or repository.find_branch(word)
        ):
            raise _unknown(repository, word, known, env)
    if len(words) == 2:
        return _between(_named(repository, words[0]), _named(repository, words[1]))
    if is_environment(repository, words[0]):
        return _between(*_brought_by(repository, words[0]))
    return _between(_named(repository, words[0]), new)


def _versions(repository: Repository, words: Sequence[str], env: str | None) -> Comparison:
    today = _tip_of(repository, env) if env else _working_tree(repository)
    evaluation_id = words[-1].partition("@")[0]

    def side(word: str) -> Side:
        name, at, wanted = word.partition("@")
        if not at:
            today.catalog.path_of(name)
            return today
        version = resolve_version(repository, name, wanted, today.commit)
        catalog = replace(version, evaluation=evaluation_id).catalog(repository)
        return Side(f"{name}@{version.label}", version.commit, catalog)

    if "@" not in words[0] and words[0] != evaluation_id:
        raise EvalrepoError(
            f"{words[0]!r} names no version", fix="Write both as ID@VERSION, such as sales@v1."
        )
    return _between(side(words[0]), side(words[1]) if words[1:] else today, evaluation_id)


def _between(old: Side, new: Side, evaluation_id: str | None = None) -> Comparison:
    return Comparison(
        old, new, diff_catalogs(old.catalog, new.catalog, [evaluation_id] if evaluation_id else None)
    )


def _brought_by(repository: Repository, env: str) -> tuple[Side, Side]:
    """From where an environment left production. For production itself: what the work here would bring to it."""
    production = _tip_of(repository, PRODUCTION).commit or ""
    new = _working_tree(repository) if env == PRODUCTION else _tip_of(repository, env)
    base = merge_base(repository, production, new.commit or repository.head() or production)
    return _at(repository, base, PRODUCTION if base == production else "where it left production"), new


def _tip_of(repository: Repository, env: str) -> Side:
    return _at(repository, of_environment(repository, env).commit or "", env)


def _named(repository: Repository, word: str) -> Side:
    return _at(repository, revision_of(repository, word), word)


def _last_commit(repository: Repository) -> Side:
    head = repository.head()
    return (
        _at(repository, head, "the last commit") if head else Side("no commit yet", None, Catalog(NoFiles()))
    )


def _working_tree(repository: Repository) -> Side:
    return Side("the working tree", None, Catalog(FolderFiles(repository.root)))


def _at(repository: Repository, commit: str, name: str) -> Side:
    label = commit[:8] if commit.startswith(name) else f"{name} ({commit[:8]})"
    return Side(label, commit, Catalog(repository.files(commit, f"{commit[:8]}:")))


def _unknown(repository: Repository, word: str, known: set[str], env: str | None) -> EvalrepoError:
    if word in known:
        fix = f"Write {word}@VERSION for each side, or `evalrepo diff {word} --env NAME`."
        return EvalrepoError(f"the evaluation {word} can be compared only with a version of itself", fix=fix)
    if env:
        return EvalrepoError(
            f"there is no evaluation {word!r} in {env}", fix=did_you_mean(word, known, "evaluations")
        )
    fix = did_you_mean(word, known | set(environment_names(repository)), "evaluations and environments")
    return EvalrepoError(f"there is no evaluation, environment or commit {word!r}", fix=fix)
