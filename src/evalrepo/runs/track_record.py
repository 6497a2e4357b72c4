"""Make a baseline of a run, with each question's record in the stored runs of the same agent before it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Key
from evalrepo.grading.comparison import Baseline, definition_digests
from evalrepo.grading.results import KEPT_MARKS, UNSTABLE
from evalrepo.grading.tally import Tally, earlier_tally, tally_of
from evalrepo.runs.run import Outline, Run
from evalrepo.runs.store.refs import Store

_RUNS_SEARCHED = 30
_RUNS_COUNTED = 5
_LOCAL_KINDS = ("command", "python", "recorded")

_Definition = tuple[Key, str, str]


def baseline_with_records(store: Store, run: Run) -> Baseline:
    """The run as a baseline. Later runs never count: any of them may be of the change under test."""
    tallies: dict[_Definition, list[Tally]] = defaultdict(list)
    definitions: dict[str | None, list[_Definition]] = {}
    for outline in islice(_runs_before(store, run), _RUNS_COUNTED):
        with suppress(EvalrepoError):  # a damaged run only makes the record shorter
            if (questions := store.questions_id(outline)) not in definitions:
                definitions[questions] = [
                    (case.key, *definition_digests(case)) for case in store.questions(outline)
                ]
            for definition, grade in zip(definitions[questions], store.grades(outline), strict=True):
                if not {UNSTABLE, *KEPT_MARKS}.intersection(grade.marks):
                    tallies[definition].append(tally_of(grade, further=True))
    baseline = run.as_baseline()
    standings = (
        replace(each, earlier=earlier_tally(each.own, tallies[each.key, each.asked, each.test]))
        for each in baseline.standings
    )
    return replace(baseline, standings=tuple(standings))


def as_runs_saw_it(baseline: Baseline, runs: Sequence[Run]) -> Baseline:
    """The baseline with the records by which these runs judged their flips, whatever runs this clone holds."""
    records = {
        (flip.evaluation, flip.id): flip.confirmation.record
        for run in runs
        if run.comparison and run.comparison.baseline == baseline.side
        for flip in run.comparison.flips
        if flip.confirmation
    }
    standings = (
        replace(each, earlier=records[each.key] - each.own) if each.key in records else each
        for each in baseline.standings
    )
    return replace(baseline, standings=tuple(standings))


def _runs_before(store: Store, run: Run) -> Iterator[Outline]:
    if run.dirty:
        return  # nothing says what its files were
    for outline in islice(store.outlines(before=run.header.id), _RUNS_SEARCHED):
        # A shard's answers are counted in the run that joins it.
        usable = not (outline.dirty or outline.header.shard or outline.grading.status == "failed")
        if usable and _agent(outline) == _agent(run):
            yield outline


def _agent(run: Outline) -> object:
    """All that tells one agent, and one judge of it, from another."""
    header, grading = run.header, run.grading
    agent, layers = header.settings.get("agent") or {}, header.settings.get("layers") or {}
    local = any(each.get("kind") in _LOCAL_KINDS for each in (agent, *layers.values()))
    # An agent that gives no version may be built from this repository, wherever it runs.
    by_commit = local or not grading.agent_version
    return (
        (header.branch, run.graded_on, header.target),
        (agent, layers, grading.agent_version),
        (header.target_commit or header.commit) if by_commit else None,
        (grading.occasion.knowledge, grading.occasion.judge),
    )
