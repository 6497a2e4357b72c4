"""The repository as one request sees it: environments' tips and stored runs, never the working tree."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from evalrepo.authoring.review import Filter, Track, chosen, track_records
from evalrepo.errors import EvalrepoError, Problem, in_order
from evalrepo.evaluations.case import Case, Key
from evalrepo.evaluations.catalog import Catalog, EvaluationFile
from evalrepo.git.repository import Repository
from evalrepo.grading.results import Result
from evalrepo.names import PRODUCTION
from evalrepo.runs.run import Outline, Run
from evalrepo.runs.source import Source, branch_of, environment_names, of_environment
from evalrepo.runs.store.journal import open_store
from evalrepo.runs.store.refs import RUNS, Store
from evalrepo.versions import environments
from evalrepo.web.jobs import Jobs
from evalrepo.web.memory import Memory

T = TypeVar("T")


@dataclass(frozen=True)
class Shared:
    """What outlives a request. Only the jobs are state: the rest can be dropped at any time."""

    repository: Repository  # each thread works on a copy
    jobs: Jobs = field(default_factory=Jobs)
    catalogs: Memory = field(default_factory=lambda: Memory(6))
    runs: Memory = field(default_factory=lambda: Memory(6))
    outlines: Memory = field(default_factory=lambda: Memory(100_000))
    findings: Memory = field(default_factory=lambda: Memory(128))


@dataclass(frozen=True)
class _CommitFiles:
    """A commit's files, for a catalog that several threads read."""

    repository: Repository
    commit: str
    label: str = ""

    def read(self, path: str) -> bytes | None:
        return replace(self.repository).files(self.commit).read(path)

    def names(self, folder: str) -> list[str]:
        return replace(self.repository).files(self.commit).names(folder)


class _Store(Store):
    """Remembers each run's outline by its commit."""

    def __init__(self, repository: Repository, branch: str | None, memory: Memory) -> None:
        super().__init__(repository, branch)
        self._memory = memory

    def outline_at(self, run_id: str, commit: str, number: int | None = None) -> Outline:
        read = super().outline_at
        return self._memory.recall((commit, number), lambda: read(run_id, commit, number))


class Workspace:
    """For one thread at a time. A job takes its own from `fork`."""

    def __init__(self, shared: Shared, author: tuple[str, str] | None = None, env: str | None = None) -> None:
        self._shared = shared
        self.jobs = shared.jobs
        self.repository = replace(shared.repository, author=author)
        self._env = env

    def fork(self, env: str | None = None) -> "Workspace":
        """With `env`, it shows runs as they are seen from that environment."""
        return Workspace(self._shared, self.repository.author, env or self._env)

    def remember(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """`key` must name every commit that the result depends on, and `runs_state` if it depends on the runs."""
        return self._shared.findings.recall(key, work_out)

    def source(self, env: str) -> Source:
        source = of_environment(self.repository, env)
        return replace(source, catalog=self.catalog(source.commit or ""))

    def catalog(self, commit: str) -> Catalog:
        files = _CommitFiles(self._shared.repository, commit)
        return self._shared.catalogs.recall(commit, lambda: Catalog(files))

    @contextmanager
    def destination(self, env: str, new_env: str | None, *, may_exist: bool = False) -> Iterator[str]:
        """Where a change goes: `env`, or a new environment made from it, which a refusal takes back."""
        if not new_env or (may_exist and new_env in environment_names(self.repository)):
            yield new_env or env
            return
        source = self.source(env)
        if env != PRODUCTION and env in source.catalog.environment_folder.paths:
            raise EvalrepoError(
                f"{env} has settings of its own, so an environment made from it would ask another agent",
                fix=f"Save to {env} itself.",
            )
        start = environments.create(self.repository, new_env, source.commit or "")
        try:
            yield new_env
        except BaseException:
            with suppress(EvalrepoError):
                self.repository.move_ref(f"refs/heads/{self.source(new_env).branch}", None, old=start)
            raise

    def evaluations(self, source: Source) -> tuple[list[EvaluationFile], list[Problem]]:
        """The sound ones, and the errors in the others: one broken file must not hide the rest."""

        def work_out() -> tuple[list[EvaluationFile], list[Problem]]:
            folder = source.catalog.evaluation_folder
            checked = [*map(source.catalog.check_evaluation, folder.paths)]
            problems = in_order([*folder.problems, *(each for _, some in checked for each in some)])
            return [file for file, _ in checked if file], [
                each for each in problems if each.severity == "error"
            ]

        return self.remember(("evaluations", source.commit), work_out)

    def state_of(self, source: Source) -> Hashable:
        """All that a question's track record depends on. The hour, since a trial goes stale with time."""
        return source.branch, source.commit, self.runs_state, f"{datetime.now(UTC):%F %H}"

    def tracks(self, source: Source) -> dict[Key, Track]:
        return self.remember(
            ("tracks", self.state_of(source)),
            lambda: track_records(
                source, [case for file in self.evaluations(source)[0] for case in file.cases]
            ),
        )

    def questions(self, source: Source, evaluation_id: str, wanted: Filter, sort: str | None) -> list[Case]:
        return self.remember(
            ("questions", self.state_of(source), evaluation_id, repr(wanted), sort),
            lambda: chosen(source.catalog.evaluation(evaluation_id).cases, self.tracks(source), wanted, sort),
        )

    @cached_property
    def store(self) -> Store:
        open_store(self.repository)
        return _Store(
            self.repository, self._env and branch_of(self.repository, self._env), self._shared.outlines
        )

    @cached_property
    def runs_state(self) -> Hashable:
        """Equal for as long as no run is added, regraded or pruned."""

        def work_out() -> int:
            return hash(tuple(self.repository.refs(RUNS).items()))

        stamp = self.store.repository.refs_stamp(RUNS)
        return work_out() if stamp is None else self.remember(("runs", stamp), work_out)

    def outlines(self, env: str | None = None) -> list[Outline]:
        """Newest first."""
        return self.remember(
            ("outlines", self.runs_state, env, self._env),
            lambda: [each for each in self.store.outlines() if env in (None, each.header.environment)],
        )

    def run(self, name: str, number: int | None = None) -> Run:
        run_id = self.store.resolve(name)
        number = self.store.outline(run_id, number).number
        key = self.repository.ref(RUNS + run_id), number
        return self._shared.runs.recall(key, lambda: self.store.load(run_id, number))

    def results(self, run: Run, name: str) -> list[Result]:
        """By `evaluation/question`, which stands for all its layers, or by one layer's full name."""

        def index() -> dict[str, list[Result]]:
            found = defaultdict(list)
            for each in sorted(run.results, key=lambda each: each.case.layer != "e2e"):
                for known in {each.case.name, each.case.name.partition("@")[0]}:
                    found[known].append(each)
            return found

        return self.remember(("index", run.header.id, run.grading.occasion.id), index).get(name, [])
