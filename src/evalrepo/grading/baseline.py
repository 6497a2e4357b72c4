"""What a comparison needs of a run. A run keeps its baseline in this form, so the baseline may be pruned."""

from dataclasses import dataclass
from statistics import median
from typing import Any

from evalrepo.evaluations.case import Case, Key
from evalrepo.grading.evidence import JudgeIdentity
from evalrepo.grading.records import record_of
from evalrepo.grading.results import Check, Result, Verdict
from evalrepo.names import digest


@dataclass(frozen=True, slots=True)
class Side:
    """What identifies one of the two runs in a comparison."""

    id: str
    grading: int
    commit: str | None
    agent_version: str | None
    status: str
    fingerprint: str | None = None
    judge: JudgeIdentity | None = None


@dataclass(frozen=True, slots=True)
class BaselineResult:
    """What a baseline keeps of one question's result. `asked`, `test` and `answer` are digests."""

    evaluation: str
    id: str
    asked: str
    test: str
    answer: str | None
    verdict: Verdict | None
    expected: str | None
    observed: str | None
    checks: tuple[Check, ...]
    seconds: float | None
    rows: str | None = None  # of a trusted table
    record: dict[str, Any] | None = None

    @property
    def key(self) -> Key:
        return self.evaluation, self.id

    @classmethod
    def of(cls, result: Result) -> "BaselineResult":
        case, response = result.case, result.response
        table = result.reference.result.table if result.reference else None
        times = [attempt.exchanges[0].seconds for attempt in result.attempts if attempt.exchanges]
        answer = None
        if response:
            parts = repr((response.table, response.chunks, response.citations, response.tool_calls))
            answer = digest([response.answer, response.value, response.sql, parts])
        return cls(
            *case.key,
            *definition_digests(case),
            answer=answer,
            verdict=result.verdict,
            expected=result.grade.expected,
            observed=result.observed,
            checks=result.grade.outcome.checks,
            seconds=median(times) if times else None,
            rows=digest(sorted(map(repr, table.rows))) if table and case.expect.type == "table" else None,
            record=record_of(result) if response else None,
        )


@dataclass(frozen=True, slots=True)
class Baseline:
    side: Side
    standings: tuple[BaselineResult, ...]


def definition_digests(case: Case) -> tuple[str, str]:
    """Two digests of a question: of what the agent is sent, and of the rules that grade its answer."""
    expect = case.expect.model_dump(
        mode="json", exclude_defaults=True, exclude={"tolerance", "sql", "metric"}
    )
    suite = [case.suite.model_dump(exclude_defaults=True)] if case.suite else []
    return digest(case.sent), digest([expect, case.query_key, str(case.tolerance), case.locale, *suite])
