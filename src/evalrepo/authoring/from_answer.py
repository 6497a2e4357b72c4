"""Propose a question from a good answer in a stored run."""

import re
from typing import Any

from pydantic import BaseModel

from evalrepo.authoring.assistant import configured_assistant, model_estimate
from evalrepo.authoring.drafting import Draft, without_empty
from evalrepo.errors import EvalrepoError
from evalrepo.formats.portable import as_typed
from evalrepo.grading.checks.retrieval import chunks_of
from evalrepo.grading.evidence import Attempt
from evalrepo.grading.results import Result
from evalrepo.runs.cost import Confirm
from evalrepo.runs.source import Source

_MOST_CLAIMS = 10
_QUOTE_WORDS = 12
_TASK = (
    "Split `answer` into the claims that matter to `question`: short sentences of one fact each. Add nothing."
)


class Claims(BaseModel):
    claims: list[str]


def from_answer(source: Source, run_id: str, result: Result, confirm: Confirm) -> Draft:
    attempt, question = result.deciding_attempt, result.case.question
    if not (attempt and attempt.exchanges):
        raise EvalrepoError(f"{result.case.name} has no answer in run {run_id}")
    if result.verdict == "fail":
        fix = "If the answer is right, correct the expectation and regrade, or override the verdict."
        raise EvalrepoError(f"{result.case.name} failed in run {run_id}, so it is no good answer", fix=fix)
    expect = _value(result) or _claims(source, result, attempt, confirm)
    about = {"status": "pending", "tags": question.tags, "source": f"The answer in run {run_id}"}
    return without_empty(
        {"question": question.question, **about, "expect": expect, "streams": question.streams}
    )


def _value(result: Result) -> dict[str, Any] | None:
    response = result.response
    for check in result.grade.outcome.checks:
        if check.name == "value" and check.observed and check.failure != "wrong_unit":
            unit = check.unit if check.unit and check.unit.isalpha() else None
            kept: dict[str, Any] = as_typed(result.case.model_dump(mode="json", include={"tolerance"}))
            return {
                "value": as_typed(check.observed, check.type),
                "type": check.type,
                "unit": unit,
                "scale": result.case.expect.scale,
            } | kept
    if response and response.table and response.table.rows:
        return {
            "type": "table",
            "value": [dict(zip(response.table.columns, row, strict=True)) for row in response.table.rows],
        }
    return {"refusal": True} if response and response.refused else None


def _claims(source: Source, result: Result, attempt: Attempt, confirm: Confirm) -> dict[str, Any]:
    """The answer's claims and citations. Without a model, each sentence is a claim, for a person to trim."""
    response = attempt.exchanges[0].response
    confirm(model_estimate(source, 1))
    with configured_assistant(source.settings()) as assistant:
        data = {"question": result.case.question.question, "answer": response.answer}
        claims = (
            assistant.ask(_TASK, data, Claims).claims
            if assistant
            else re.split(r"(?<=[.!?])\s+|\n+", response.answer)
        )
    by_id = {chunk.id: chunk for chunk in chunks_of(result.case, attempt) or ()}
    anchors = []
    for citation in response.citations or ():
        chunk = by_id.get(citation.id)  # an id may not survive re-ingestion, and its words will
        opening = " ".join((chunk.text or "").split()[:_QUOTE_WORDS]) if chunk else None
        anchors.append(
            without_empty(
                {
                    "document": citation.document or (chunk and chunk.document),
                    "quote": citation.quote or opening,
                }
            )
        )
    if not (claims := [each.strip() for each in claims if each.strip()]):
        raise EvalrepoError(f"the answer to {result.case.name} holds no value and no claim")
    return {"must": claims[:_MOST_CLAIMS], "cites": list(filter(None, anchors))}
