"""The JSON report: a contract with scripts. Fields are added, and never removed or changed."""

from dataclasses import dataclass, fields
from typing import Any

from evalrepo.grading.comparison import Comparison, Named
from evalrepo.grading.evidence import Attempt, Exchange, JudgeIdentity, Judgment, Reference, Status, Usage
from evalrepo.grading.gate import CriterionOutcome, Gate, RunStatus
from evalrepo.grading.metrics import Metrics, metrics_of
from evalrepo.grading.records import record_of
from evalrepo.grading.results import AttemptGrade, Check, Override, Result, Summary, Verdict
from evalrepo.grading.spending import Spending
from evalrepo.runs import SCHEMA_VERSION
from evalrepo.runs.run import Header, Occasion, Outline, Run


@dataclass(frozen=True, slots=True)
class ReportedAttempt:
    number: int
    status: Status
    verdict: Verdict | None
    failure: str | None
    error: str | None
    checks: tuple[Check, ...]
    agent_status: Status | None  # null where the agent was not asked
    agent_error: str | None
    exchanges: tuple[Exchange, ...]
    judge_asked: bool
    judgments: tuple[Judgment, ...]
    judge_error: str | None
    judge_usage: tuple[Usage, ...]


@dataclass(frozen=True, slots=True)
class ReportedResult:
    """`checks`, `answer` and `url` are those of the attempt that decided the verdict."""

    evaluation: str
    id: str
    question: str
    question_status: str
    tags: tuple[str, ...]
    status: Status
    verdict: Verdict | None
    failure: str | None
    error: str | None
    expected: str | None
    observed: str | None
    answer: str | None
    url: str | None
    followed_up: bool
    flaky: bool
    marks: tuple[str, ...]
    explanations: tuple[str, ...]
    layer: str
    context: str | None
    attribution: str | None
    hazards: int
    overrides: tuple[Override, ...]
    original_verdict: Verdict | None
    record: dict[str, Any]
    checks: tuple[Check, ...]
    attempts: tuple[ReportedAttempt, ...]
    reference: Reference | None
    definition: dict[str, Any]  # the question as it was graded


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportedOutline(Header):
    status: RunStatus
    seconds: float | None
    grading: int
    gradings: int
    graded: Occasion
    summary: Summary
    unstable: bool
    criteria: tuple[CriterionOutcome, ...]
    cost: Spending
    judge: JudgeIdentity | None
    latency: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportedRun(ReportedOutline):
    unstable_questions: tuple[Named, ...]
    metrics: Metrics
    results: tuple[ReportedResult, ...]


@dataclass(frozen=True, slots=True)
class Report:
    """What `run --json` prints. Readers must accept new fields and new values."""

    schema_version: int
    run: ReportedRun
    gate: Gate
    comparison: Comparison | None = None  # left out where there is no baseline
    run_url: str | None = None  # as in Dot's reports; null, since a run has no page of its own


def report_of(run: Run, results: tuple[Result, ...] | None = None) -> Report:
    reported = tuple(map(reported_result, run.results if results is None else results))
    return Report(
        SCHEMA_VERSION,
        ReportedRun(
            **_outline(run),
            metrics=metrics_of(run.results),
            unstable_questions=tuple(Named(*each.case.key) for each in run.results if each.unstable),
            results=reported,
        ),
        run.grading.gate,
        run.comparison,
    )


def reported_outline(outline: Outline) -> ReportedOutline:
    return ReportedOutline(**_outline(outline))


def _outline(outline: Outline) -> dict[str, Any]:
    grading = outline.grading
    return {field.name: getattr(outline.header, field.name) for field in fields(Header)} | {
        "kind": outline.kind,
        "dirty": outline.dirty,
        "agent_version": grading.agent_version,
        "status": grading.status,
        "seconds": grading.seconds,
        "grading": outline.number,
        "gradings": outline.gradings,
        "graded": grading.occasion,
        "summary": grading.summary,
        "unstable": grading.unstable,
        "criteria": grading.criteria,
        "cost": grading.spending,
        "judge": grading.occasion.judge,
        "latency": grading.latency,
    }


def reported_result(result: Result) -> ReportedResult:
    case, grade, outcome = result.case, result.grade, result.grade.outcome
    attempts = {attempt.number: attempt for attempt in result.attempts}
    return ReportedResult(
        evaluation=case.evaluation,
        id=case.question.id,
        question=case.question.question,
        question_status=case.question.status,
        tags=case.question.tags,
        status=outcome.status,
        verdict=outcome.verdict,
        failure=outcome.failure,
        error=outcome.error,
        expected=grade.expected,
        observed=result.observed,
        answer=response.answer if (response := result.response) else None,
        url=result.url,
        followed_up=result.followed_up,
        flaky=grade.flaky,
        marks=grade.marks,
        explanations=grade.explanations,
        layer=case.layer,
        context=case.context,
        attribution=grade.attribution,
        hazards=result.hazards,
        overrides=grade.overrides,
        original_verdict=grade.original.verdict,
        record=record_of(result),
        checks=outcome.checks,
        attempts=tuple(_attempt(each, attempts.get(each.number)) for each in grade.attempts),
        reference=result.reference,
        definition=case.model_dump(mode="json", exclude_defaults=True),
    )


def _attempt(graded: AttemptGrade, attempt: Attempt | None) -> ReportedAttempt:
    held = attempt or Attempt("", "")
    asked = (
        attempt.status if attempt else None,
        held.error,
        held.exchanges,
        held.judge_asked,
        held.judgments,
        held.judge_error,
        held.judge_usage,
    )
    return ReportedAttempt(
        graded.number, graded.status, graded.verdict, graded.failure, graded.error, graded.checks, *asked
    )
