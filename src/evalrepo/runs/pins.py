"""Which pinned baseline a run is held to."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from evalrepo.errors import EvalrepoError, Problem
from evalrepo.evaluations.case import ALL, Case
from evalrepo.grading.comparison import Baseline
from evalrepo.grading.gate import Rules
from evalrepo.names import PRODUCTION
from evalrepo.runs.run import Header, Run
from evalrepo.runs.store.refs import Store, pinned
from evalrepo.runs.track_record import baseline_with_records

STRONG_REPEAT = 3  # asks of each question that tell a steady pass from a lucky one
NEW_BASELINE = (
    f"Make a new baseline with `evalrepo run --no-baseline --repeat {STRONG_REPEAT}` and "
    "`evalrepo runs baseline latest`, or go without one by --no-baseline."
)


def pinned_run(store: Store, name: str) -> Run | None:
    """The run that is pinned under a name, as it was graded when it was pinned."""
    if (pin := pinned(store, name)) is None:
        return None
    gradings = store.grading_ids(pin.run)
    if pin.grading not in gradings:
        raise EvalrepoError(
            f"{name}'s baseline, run {pin.run}, is not in this clone",
            fix="Run `evalrepo sync --runs`, pin another run, or go without one by --no-baseline.",
        )
    return store.load(pin.run, gradings.index(pin.grading) + 1)


def pin_names(header: Header, rules: Rules) -> list[str]:
    """The names whose pins a run tries, in order. A base's comes before the branch's, as its gate does."""
    own = header.environment or header.branch
    owners = (rules.review.environment, PRODUCTION, own) if rules.review else (own, PRODUCTION)
    names = [name for name in dict.fromkeys((header.target, *owners)) if name]
    if header.scope.layer in ("e2e", ALL):
        return names
    return [each for name in names for each in (f"{name}.{header.scope.layer}", name)]


def pinned_baseline(
    store: Store, names: Iterable[str], header: Header, cases: Sequence[Case]
) -> tuple[Baseline | None, tuple[Problem, ...]]:
    """The first of these pins that is a run of such questions, with a warning for each that was passed over."""
    warnings: tuple[Problem, ...] = ()
    for name in names:
        if (run := pinned_run(store, name)) is None:
            continue
        if baseline := _fitted(store, run, header, cases):
            return baseline, warnings
        # An environment's pin is expected to cover its own questions, and no suite or single layer.
        if header.kind != "submitted" and header.scope.layer in ("e2e", ALL):
            message = f"{name}'s baseline, run {run.header.id}, is of a suite or another layer, so it does not apply"
            warnings += (Problem(message, fix=NEW_BASELINE, severity="warning"),)
    return None, warnings


def _fitted(store: Store, run: Run, header: Header, cases: Sequence[Case]) -> Baseline | None:
    """The run as a baseline for these questions, or None where it is of other suites or layers."""
    layers = {case.layer for case in cases}
    if (run.kind == "submitted") != (header.kind == "submitted") or not any(
        result.case.layer in layers for result in run.results
    ):
        return None
    baseline = baseline_with_records(store, run)
    if header.kind != "submitted":
        return baseline
    suites, keys = {case.evaluation for case in cases}, {case.key for case in cases}
    standings = tuple(each for each in baseline.standings if each.evaluation in suites)
    if not standings:
        return None
    if header.scope.filtered:
        standings = tuple(each for each in standings if each.key in keys)
    return replace(baseline, standings=standings)


def baseline_of_shards(store: Store, shards: Sequence[Run]) -> Baseline | None:
    """The baseline for a join that names none: the one that its shards used, or else the pinned one."""
    first = shards[0]
    if used := next((shard.comparison.baseline for shard in shards if shard.comparison), None):
        if len(store.grading_ids(used.id)) < used.grading:
            raise EvalrepoError(
                f"the shards were compared with run {used.id}, which is not in this clone",
                fix="Give its report with --baseline, run `evalrepo sync --runs`, or add --no-baseline.",
            )
        run = store.load(used.id, used.grading)
        return _fitted(store, run, first.header, _cases(shards)) or baseline_with_records(store, run)
    names = pin_names(first.header, first.grading.occasion.rules)
    return pinned_baseline(store, names, first.header, _cases(shards))[0]


def _cases(runs: Sequence[Run]) -> list[Case]:
    return [result.case for run in runs for result in run.results]
