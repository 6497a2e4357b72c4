"""Ask today's question of the agent as it was at some commit. Nothing is stored."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

from evalrepo.errors import EvalrepoError
from evalrepo.git.repository import Repository
from evalrepo.grading.results import Result, Verdict
from evalrepo.runs.collect import collect_unstored
from evalrepo.runs.cost import Estimate
from evalrepo.runs.plan import Options, complete, estimate_of, plan_source, unread
from evalrepo.runs.queries import Queries
from evalrepo.runs.run import Scope
from evalrepo.runs.setup import Setup
from evalrepo.runs.source import at_commit, working_tree


@dataclass(frozen=True)
class Probe:
    commit: str
    result: Result | None
    error: str | None  # why it could not be measured

    @property
    def verdict(self) -> Verdict | None:
        return self.result.verdict if self.result else None


class Prober:
    def __init__(
        self, repository: Repository, name: str, repeat: int | None, watch: Callable[[Probe], None]
    ) -> None:
        evaluation, slash, question = name.partition("/")
        if not (evaluation and slash and question):
            fix = "Write it as ID/QUESTION; `evalrepo list ID` shows an evaluation's questions."
            raise EvalrepoError(f"{name!r} names no question", fix=fix)
        self._today = working_tree(repository)
        self._plan = plan_source(self._today, Options(Scope((evaluation,), questions=(name,)), repeat=repeat))
        self._watch = watch
        self.case = self._plan.ledger.cases[0]
        self.probes: dict[str, Probe] = {}

    def estimate(self, probes: int) -> Estimate | None:
        one = estimate_of(self._plan)
        return one and replace(one, cost=one.cost * probes, calls=one.calls * probes)

    def setup_at(self, commit: str) -> Setup:
        today = self._today
        return Setup.of(at_commit(today.repository, commit, today.branch, today.environment), None)

    def read_trusted_answer(self) -> None:
        """Once, from today's warehouse, so that only the agent's side moves."""
        ledger, settings = self._plan.ledger, self._plan.setup.settings
        if not (queries := unread(ledger)):
            return
        with (
            settings.secrets.guarding(),
            closing(Queries(settings, self._today.repository.root)) as warehouse,
        ):
            warehouse.read_all(queries, ledger.add, late=lambda _: False, stop=threading.Event())
        if unread(ledger):
            cause = (reference := ledger.reference(self.case)) and reference.result.error
            raise EvalrepoError(f"the trusted answer of {self.case.name} cannot be read: {cause}")

    def probe(self, commit: str) -> Probe:
        if commit not in self.probes:
            self.probes[commit] = self._measure(commit)
            self._watch(self.probes[commit])
        return self.probes[commit]

    def _measure(self, commit: str) -> Probe:
        ledger = replace(self._plan.ledger, attempts={})
        try:
            collect_unstored(complete(ledger, self.setup_at(commit), Options()))
        except EvalrepoError as error:
            return Probe(commit, None, str(error))
        result = ledger.result(self.case)
        return Probe(commit, result, result.grade.outcome.error)
