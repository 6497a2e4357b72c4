"""From results to a graded run: explanations, scores, criteria, the comparison and the gate."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from evalrepo.definitions.layers import ALL
from evalrepo.errors import EvalrepoError
from evalrepo.grading.attribution import attributed
from evalrepo.grading.baseline import Baseline, Side
from evalrepo.grading.comparison import Comparison, compare
from evalrepo.grading.evidence import JudgeIdentity
from evalrepo.grading.explanations import explained
from evalrepo.grading.gate import UNMEASURED, CriterionOutcome, Gate, RunStatus, decide, run_status
from evalrepo.grading.results import Result, Summary
from evalrepo.grading.spending import Spending
from evalrepo.grading.stability import with_fingerprint
from evalrepo.runs.criteria import assess
from evalrepo.runs.expected_commit import mismatch
from evalrepo.runs.run import Grading, Header, Occasion, Run


def conclude(
    header: Header,
    occasion: Occasion,
    results: Sequence[Result],
    baseline: Baseline | None,
    *,
    interrupted: bool,
    seconds: float | None,
    number: int = 1,
    criteria: tuple[CriterionOutcome, ...] | None = None,
) -> Run:
    """The one way from results to scores, a comparison and a gate."""
    results = explained(with_fingerprint(results, occasion.fingerprint))
    results = attributed(results) if header.scope.layer == ALL else results
    if criteria is None:
        criteria = () if header.shard else assess(results, baseline)
    summary = Summary.of(results)
    status = run_status(summary, interrupted=interrupted)
    if status != "interrupted" and _unexpected(header, occasion, results):
        status = "failed"  # it measured something else, so it is no baseline either
    version = ", ".join(sorted(_versions(results))[:5]) or header.agent_version
    side = Side(header.id, number, header.commit, version, status, occasion.knowledge, occasion.judge)
    comparison = compare(baseline, side, results, filtered=header.is_partial) if baseline else None
    gate = gate_of(header, occasion, results, summary, status, comparison, criteria)
    times = [
        attempt.exchanges[0].seconds for each in results for attempt in each.attempts if attempt.exchanges
    ]
    grading = Grading(
        occasion,
        status,
        summary,
        gate,
        version,
        seconds,
        any(each.unstable for each in results),
        criteria,
        Spending.of(attempt for each in results for attempt in each.attempts),
        round(median(times), 4) if times else None,
    )
    return Run(header, header.kind, grading, number, number, tuple(results), baseline, comparison)


def gate_of(
    header: Header,
    occasion: Occasion,
    results: Sequence[Result],
    summary: Summary,
    status: RunStatus,
    comparison: Comparison | None,
    criteria: Sequence[CriterionOutcome],
) -> Gate:
    if reason := _unexpected(header, occasion, results):
        return Gate(False, (reason,), UNMEASURED)
    gate = decide(
        results, summary, status, occasion.rules, comparison, criteria, shard=header.shard is not None
    )
    return replace(gate, reasons=(occasion.stopped, *gate.reasons)) if occasion.stopped else gate


def regraded(run: Run, occasion: Occasion, results: Sequence[Result]) -> Run:
    """Another grading of the same answers."""
    if run.comparison and not run.baseline:
        raise EvalrepoError(
            f"run {run.header.id} was imported without its baseline, so its regressions could not be found again",
            fix="Import its report again, with --baseline.",
        )
    if run.baseline:
        check_same_judge(run.baseline.side.judge, occasion.judge)
    grading = run.grading
    interrupted = grading.status == "interrupted"
    after = conclude(
        run.header,
        occasion,
        results,
        run.baseline,
        interrupted=interrupted,
        seconds=grading.seconds,
        number=run.gradings + 1,
    )
    return replace(after, kind=run.kind)


def check_same_judge(one: JudgeIdentity | None, other: JudgeIdentity | None) -> None:
    if one and other and one != other:
        fix = "A change of judge moves verdicts by itself. Use one judge, or make a new baseline."
        raise EvalrepoError(f"these were judged by different judges: {one} and {other}", fix=fix)


def _versions(results: Sequence[Result]) -> set[str]:
    return {
        exchange.response.version
        for result in results
        for attempt in result.attempts
        for exchange in attempt.exchanges
        if exchange.response.version
    }


def _unexpected(header: Header, occasion: Occasion, results: Sequence[Result]) -> str | None:
    """With no answer at all, nobody can tell whether the agent has a version."""
    if not (occasion.expect_commit and any(each.exchanges for result in results for each in result.attempts)):
        return None
    versions = _versions(results) or {*filter(None, [header.agent_version])}
    return mismatch(occasion.expect_commit, versions, header.target_commit or header.commit)
