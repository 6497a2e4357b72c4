"""The line of an evaluation's versions, followed through renames of its file and of the root."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from posixpath import splitext

from evalrepo.definitions.catalog import Catalog, Folder
from evalrepo.definitions.files import Files, NoFiles
from evalrepo.definitions.names import ENVIRONMENTS, EVALUATIONS, SUFFIXES, is_definition
from evalrepo.git.history import Commit, files_under, first_parent_commits, read_commit, renamed_evaluations
from evalrepo.git.repository import Repository


@dataclass(frozen=True)
class Place:
    """Where an evaluation's file is, or was."""

    prefix: str  # from the top of the work tree to the root
    path: str  # from the root

    @property
    def id(self) -> str:
        return unicodedata.normalize("NFC", splitext(self.path.partition("/")[2])[0])

    @property
    def full(self) -> str:
        return self.prefix + self.path

    def spellings(self) -> list["Place"]:
        """Each file name that gives the same id."""
        stems = (self.id, unicodedata.normalize("NFD", self.id))
        paths = (f"{EVALUATIONS}/{stem}{suffix}" for stem in stems for suffix in SUFFIXES)
        return [Place(self.prefix, path) for path in dict.fromkeys((self.path, *paths))]


@dataclass(frozen=True)
class Step:
    """A commit, with the file's place in its first parent and in itself. None where there is no file."""

    commit: Commit
    before: Place | None
    after: Place | None

    @property
    def places(self) -> list[Place]:
        return [place for place in (self.after, self.before) if place]


def place_of(repository: Repository, evaluation_id: str, tip: str) -> Place:
    paths = Folder(repository.files(tip), EVALUATIONS).paths
    return Place(repository.prefix, paths.get(evaluation_id, f"{EVALUATIONS}/{evaluation_id}{SUFFIXES[0]}"))


def find(repository: Repository, commit: str, places: Iterable[Place]) -> Place | None:
    """The first of these places, in any spelling, that holds a file in the commit."""
    return next(
        (each for place in places for each in place.spellings() if _blob(repository, commit, each)), None
    )


def _blob(repository: Repository, commit: str, place: Place) -> str | None:
    return files_under(repository, commit, place.prefix).blob_id(place.path)


def place_before(repository: Repository, parent: str, commit: str, place: Place) -> Place | None:
    if held := find(repository, parent, [place]):
        return held
    old = renamed_evaluations(repository, parent, commit).get(place.full, "")
    prefix, folder, name = old.rpartition(f"{EVALUATIONS}/")
    return Place(prefix, folder + name) if is_definition(folder + name) else None


def step_of(repository: Repository, commit_id: str, places: list[Place]) -> Step:
    commit, after = read_commit(repository, commit_id), find(repository, commit_id, places)
    if not commit.parents:
        return Step(commit, None, after)
    parent = commit.parents[0]
    return Step(
        commit,
        place_before(repository, parent, commit_id, after) if after else find(repository, parent, places),
        after,
    )


def steps(
    repository: Repository, place: Place, tip: str, *, also: str | None = None, since: str | None = None
) -> Iterator[Step]:
    """The first-parent commits that changed the file, or the root's folder `also`, newest first."""
    start: str | None = tip
    while start:
        paths = [each.full for each in place.spellings()] + ([place.prefix + also] if also else [])
        commits, start = first_parent_commits(repository, start, paths, since=since), None
        for commit_id in commits:
            step = step_of(repository, commit_id, [place])
            if also or _changes_the_file(repository, step):
                yield step
            if step.before and step.before not in place.spellings():
                place, start = step.before, step.commit.parents[0]
                break


def _changes_the_file(repository: Repository, step: Step) -> bool:
    """A change of its permissions alone does not."""
    if step.after is None or step.before != step.after:
        return bool(step.places)
    return _blob(repository, step.commit.id, step.after) != _blob(
        repository, step.commit.parents[0], step.after
    )


@dataclass(frozen=True)
class OneEvaluation:
    """A tree that offers one evaluation of `files`, under another name, with the environments of `settings`."""

    files: Files
    path: str
    name: str
    settings: Files
    label: str

    def read(self, path: str) -> bytes | None:
        if path == f"{EVALUATIONS}/{self.name}":
            return self.files.read(self.path)
        return (self.settings if path.startswith(f"{ENVIRONMENTS}/") else self.files).read(path)

    def names(self, folder: str) -> list[str]:
        if folder == EVALUATIONS:
            return [self.name]
        return (self.settings if folder == ENVIRONMENTS else self.files).names(folder)


def catalog_at(
    repository: Repository,
    commit: str | None,
    place: Place | None,
    evaluation_id: str,
    settings: Files | None = None,
) -> Catalog:
    """The evaluation and the metrics of a commit, whatever its id was then."""
    if not (commit and place):
        return Catalog(NoFiles())
    files = files_under(repository, commit, place.prefix, f"{commit[:8]}:")
    name = evaluation_id + splitext(place.path)[1]
    return Catalog(OneEvaluation(files, place.path, name, settings or NoFiles(), (settings or files).label))
