"""Find the commit at which a question began to fail."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise

from evalrepo.errors import EvalrepoError
from evalrepo.git.bisection import Commit, describe, fork_point, line_between, parents
from evalrepo.git.branches import is_ancestor
from evalrepo.git.repository import Repository
from evalrepo.grading.results import Result, Verdict
from evalrepo.runs.cost import Confirm, Estimate
from evalrepo.runs.execute import collect_unstored
from evalrepo.runs.plan import Options, complete, estimate_of, plan_source, unread
from evalrepo.runs.queries import Queries
from evalrepo.runs.run import Scope
from evalrepo.runs.source import Setup, at_commit, working_tree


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
        self.case = self._plan.state.cases[0]
        self.probes: dict[str, Probe] = {}

    def estimate(self, probes: int) -> Estimate | None:
        one = estimate_of(self._plan)
        return one and replace(one, cost=one.cost * probes, calls=one.calls * probes)

    def setup_at(self, commit: str) -> Setup:
        today = self._today
        return Setup.of(at_commit(today.repository, commit, today.branch, today.environment), None)

    def read_trusted_answer(self) -> None:
        """Once, from today's warehouse, so that only the agent's side moves."""
        state, settings = self._plan.state, self._plan.setup.settings
        if not (queries := unread(state)):
            return
        with (
            settings.secrets.guarding(),
            closing(Queries(settings, self._today.repository.root)) as warehouse,
        ):
            warehouse.read_all(queries, state.add, late=lambda _: False, stop=threading.Event())
        if unread(state):
            cause = (reference := state.reference(self.case)) and reference.result.error
            raise EvalrepoError(f"the trusted answer of {self.case.name} cannot be read: {cause}")

    def probe(self, commit: str) -> Probe:
        if commit not in self.probes:
            self.probes[commit] = self._measure(commit)
            self._watch(self.probes[commit])
        return self.probes[commit]

    def _measure(self, commit: str) -> Probe:
        state = replace(self._plan.state, attempts={})
        try:
            collect_unstored(complete(state, self.setup_at(commit), Options()))
        except EvalrepoError as error:
            return Probe(commit, None, str(error))
        result = state.result(self.case)
        return Probe(commit, result, result.grade.outcome.error)


_LOCAL_KINDS = ("command", "python", "recorded")


@dataclass(frozen=True)
class _Span:
    passing: str
    failing: str
    suspects: tuple[str, ...]  # oldest first
    merges: tuple[str, ...] = ()  # that brought the suspects in, outermost first


@dataclass(frozen=True)
class Bisection:
    question: str
    suspects: list[Commit]  # one, unless commits that could not be measured leave several
    merges: list[Commit]
    passing: Probe
    failing: Probe
    probes: list[Probe]
    notes: list[str]


def bisect(
    repository: Repository,
    name: str,
    good: str,
    bad: str,
    repeat: int | None,
    watch: Callable[[Probe], None],
    confirm: Confirm,
) -> Bisection:
    older, newer = _commit(repository, "--good", good), _commit(repository, "--bad", bad)
    if older == newer or not is_ancestor(repository, older, newer):
        fix = "Name an earlier commit of the same history; a shallow clone needs `git fetch --unshallow`."
        raise EvalrepoError(f"the good commit {older[:8]} is not before the bad one, {newer[:8]}", fix=fix)
    prober = Prober(repository, name, repeat, watch)
    notes = _remote_agent_notes(prober, older, newer)
    line = line_between(repository, older, newer)
    confirm(prober.estimate(2 + (len(line) - 2).bit_length()))
    prober.read_trusted_answer()
    _check_ends(prober.probe(older), prober.probe(newer), name)

    span = _search(repository, prober, line)
    probes = list(prober.probes.values())
    if any(each.result and each.result.grade.flaky for each in probes):
        notes.append("The agent both passed and failed at one commit, so chance may have led here.")
    suspects, merges = ([describe(repository, each) for each in ids] for ids in (span.suspects, span.merges))
    return Bisection(
        name, suspects, merges, prober.probe(span.passing), prober.probe(span.failing), probes, notes
    )


def _commit(repository: Repository, flag: str, revision: str) -> str:
    if commit := repository.commit_of(revision) or repository.find_branch(revision):
        return commit
    fix = "Name a commit, branch or tag; a shallow clone needs `git fetch --unshallow`."
    raise EvalrepoError(f"{flag} names {revision!r}, which is no commit here", fix=fix)


def _remote_agent_notes(prober: Prober, older: str, newer: str) -> list[str]:
    try:
        before, after = (prober.setup_at(commit).settings.agent() for commit in (older, newer))
    except EvalrepoError:
        return []  # checking the ends says which one cannot be measured
    if any(dict(agent)["kind"] in _LOCAL_KINDS for agent in (before, after)):
        return []
    if before == after and not after.run_sql:
        raise EvalrepoError(
            "the agent is remote and its settings are the same at both commits, "
            "so nothing in the repository can have changed its answer",
            fix="Look at the agent's own releases, or at the question's changes with `evalrepo history ID`.",
        )
    return ["The agent is remote: only its settings went back in time, not its code."]


def _check_ends(good: Probe, bad: Probe, name: str) -> None:
    for end, probe in (("good", good), ("bad", bad)):
        if probe.verdict is None:
            raise EvalrepoError(
                f"{name} cannot be measured at the {end} commit {probe.commit[:8]}: {probe.error}",
                fix=f"Name a commit at which the agent works with --{end}.",
            )
    if good.result and good.verdict == "fail":
        raise EvalrepoError(
            f"{name} fails at the good commit {good.commit[:8]} too: expected {good.result.grade.expected}, "
            f"observed {good.result.observed or 'no value'}",
            fix="Name an earlier one. Today's trusted answer is used; `evalrepo history ID` shows its changes.",
        )
    if bad.verdict == "pass":
        raise EvalrepoError(
            f"{name} passes at the bad commit {bad.commit[:8]}",
            fix="Uncommitted edits to the agent are not tried. If it fails only now and then, add --repeat.",
        )


def _search(repository: Repository, prober: Prober, line: list[str]) -> _Span:
    """The line starts at a commit that does not fail, and ends at one that does."""
    low, high, skipped = 0, len(line) - 1, set[int]()
    while True:
        # The middle of the longest untried stretch, since a commit's neighbours tend to be broken like it.
        tried = sorted({low, high, *(each for each in skipped if low < each < high)})
        start, end = max(pairwise(tried), key=lambda pair: pair[1] - pair[0])
        if end - start == 1:
            break
        middle = (start + end) // 2
        verdict = prober.probe(line[middle]).verdict
        if verdict == "pass":
            low = middle
        elif verdict == "fail":
            high = middle
        else:
            skipped.add(middle)
    span = _Span(line[low], line[high], tuple(line[low + 1 : high + 1]))
    if len(span.suspects) == 1 and prober.probe(span.passing).verdict:
        return _beneath_merge(repository, prober, span)
    return span


def _beneath_merge(repository: Repository, prober: Prober, span: _Span) -> _Span:
    """The merge itself is to blame where each side passes alone, or where its branch never passed."""
    merge = span.failing
    for side in parents(repository, merge):
        fork = fork_point(repository, span.passing, side)
        if fork in (None, side) or prober.probe(side).verdict == "pass":
            continue
        if fork is None or prober.probe(fork).verdict == "fail":
            continue
        line = line_between(repository, fork, side)
        found = _search(repository, prober, line if prober.probe(side).verdict else [*line, merge])
        if prober.probe(found.passing).verdict is None:  # the branch was never seen to pass
            found = replace(
                found, passing=span.passing, suspects=tuple(dict.fromkeys((*found.suspects, merge)))
            )
        return found if merge in found.suspects else replace(found, merges=(merge, *found.merges))
    return span
