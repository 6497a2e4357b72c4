"""The JSON report: a contract with scripts. Fields are added, and never removed or changed."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from evalrepo.grading.evidence import Attempt, Exchange, Reference, Status
from evalrepo.grading.gate import Gate, RunStatus
from evalrepo.grading.results import AttemptGrade, Check, Result, Summary, Verdict
from evalrepo.runs.run import Outline, Run, RunKind, Scope

SCHEMA_VERSION = 1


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
    checks: tuple[Check, ...]
    attempts: tuple[ReportedAttempt, ...]
    reference: Reference | None
    definition: dict[str, Any]  # the question as it was graded


@dataclass(frozen=True, slots=True)
class ReportedGrading:
    id: str
    reason: str
    at: str
    by: str
    commit: str | None
    dirty: bool
    min_pass_rate: Decimal
    min_pass_rate_from_flag: bool


@dataclass(frozen=True, slots=True)
class ReportedOutline:
    id: str
    kind: RunKind
    status: RunStatus
    environment: str | None
    target: str | None
    root: str
    branch: str | None
    commit: str | None
    dirty: bool
    working_tree: bool
    scope: Scope
    repeat: int
    started_at: str
    seconds: float | None
    agent_version: str | None
    grading: int
    gradings: int
    graded: ReportedGrading
    summary: Summary


@dataclass(frozen=True, slots=True)
class ReportedRun(ReportedOutline):
    settings: dict[str, Any]
    results: tuple[ReportedResult, ...]


@dataclass(frozen=True, slots=True)
class Report:
    """What `run --json` prints. Readers must accept new fields and new values."""

    schema_version: int
    run: ReportedRun
    gate: Gate


def report_of(run: Run, results: tuple[Result, ...] | None = None) -> Report:
    reported = tuple(map(reported_result, run.results if results is None else results))
    return Report(SCHEMA_VERSION, ReportedRun(*_outline(run), run.header.settings, reported), run.grading.gate)


def reported_outline(outline: Outline) -> ReportedOutline:
    return ReportedOutline(*_outline(outline))


def _outline(outline: Outline) -> tuple[Any, ...]:
    header, grading, occasion = outline.header, outline.grading, outline.grading.occasion
    rules = occasion.rules
    return (
        header.id,
        outline.kind,
        grading.status,
        header.environment,
        header.target,
        header.root,
        header.branch,
        header.commit,
        header.dirty or (occasion.reason == "resume" and occasion.dirty),
        header.working_tree,
        header.scope,
        header.repeat,
        header.started_at,
        grading.seconds,
        grading.agent_version,
        outline.number,
        outline.gradings,
        ReportedGrading(
            occasion.id, occasion.reason, occasion.at, occasion.by, occasion.commit, occasion.dirty, rules.min_pass_rate, rules.from_flag
        ),
        grading.summary,
    )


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
        checks=outcome.checks,
        attempts=tuple(_attempt(each, attempts.get(each.number)) for each in grade.attempts),
        reference=result.reference,
        definition=case.model_dump(mode="json", exclude_defaults=True),
    )


def _attempt(graded: AttemptGrade, attempt: Attempt | None) -> ReportedAttempt:
    asked = (attempt.status, attempt.error, attempt.exchanges) if attempt else (None, None, ())
    return ReportedAttempt(graded.number, graded.status, graded.verdict, graded.failure, graded.error, graded.checks, *asked)
