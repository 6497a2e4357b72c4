"""One question in one run, with its answer and queries highlighted, and its override."""

import re
from difflib import SequenceMatcher
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.app.diagnose import list_fixes
from evalrepo.app.results import OverrideRequest, override
from evalrepo.grading.checks.retrieval import chunks_of
from evalrepo.grading.evidence import Attempt, QueryResult
from evalrepo.grading.results import Result, Verdict
from evalrepo.reports.run_blocks import result_card
from evalrepo.web.pages.context import RequestContext

router = APIRouter(prefix="/runs/{run}")
Pieces = list[tuple[str, bool]]  # text, and whether it is marked; the templates escape each piece
_SQL_WORD = r"""\s*(?:'[^']*'|"[^"]*"|(?<!:):\w+|[\w.]+|\S)"""
_MOST_WORDS = 2000  # matching them is quadratic


@router.get("/result")
def result(ctx: RequestContext, run: str, name: str, grading: int | None = None) -> Response:
    workspace = ctx.workspace
    graded = workspace.run(run, grading)
    found = next(iter(workspace.results(graded, name)), None) or graded.result(name)
    attempt = found.deciding_attempt
    exchanges = attempt.exchanges if attempt else ()
    queried = next((each for each in reversed(exchanges) if each.response.sql), None)
    return ctx.show(
        "result.html",
        run=graded,
        result=found,
        card=result_card(found),
        answer_pieces=answer_pieces,
        queried=queried,
        queries=query_pieces(
            found.reference.result if found.reference else None, queried.response.sql if queried else None
        ),
        chunks=chunks_of(found.case, attempt) if attempt and exchanges else None,
        fixes=[fix for fix in list_fixes(workspace, graded.header.id) if found.case.name in fix.questions],
    )


@router.post("/override")
def override_(
    ctx: RequestContext,
    run: str,
    name: str,
    verdict: Annotated[Verdict, Form()],
    reason: Annotated[str, Form()] = "",
    claim: Annotated[str | None, Form()] = None,
) -> Response:
    override(
        ctx.workspace, OverrideRequest(run=run, question=name, verdict=verdict, reason=reason, claim=claim)
    )
    return ctx.go(
        ctx.link("runs", run, "result", name=name, notice=ctx.notice(["The override is recorded."]))
    )


def answer_pieces(result: Result, attempt: Attempt, place: int) -> Pieces:
    """One reply of an attempt. In the last, the words that the value was read from are marked."""
    text = attempt.exchanges[place].response.answer
    checks = (
        check for each in result.grade.attempts if each.number == attempt.number for check in each.checks
    )
    span = next((check.span for check in checks if check.span), None)
    if span is None or place != len(attempt.exchanges) - 1:
        return [(text, False)]
    return [(text[: span[0]], False), (text[slice(*span)], True), (text[span[1] :], False)]


def query_pieces(trusted: QueryResult | None, agents: str | None) -> tuple[Pieces, Pieces]:
    """Both queries, with the words that only one of them has marked. A placeholder counts as its value."""
    sides = [re.findall(_SQL_WORD, (each or "").strip()) for each in (trusted.sql if trusted else "", agents)]
    bound = {f":{name}": str(value) for name, value in trusted.parameters.items()} if trusted else {}
    marked = [[all(sides) and max(map(len, sides)) <= _MOST_WORDS] * len(side) for side in sides]
    if any(marked[0]):
        one, other = (
            [bound.get(word.strip(), word.strip()).strip("'\"").casefold() for word in side] for side in sides
        )
        for *starts, size in SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks():
            for marks, start in zip(marked, starts, strict=True):
                marks[start : start + size] = [False] * size
    first, second = (_joined(side, marks) for side, marks in zip(sides, marked, strict=True))
    return first, second


def _joined(words: list[str], marks: list[bool]) -> Pieces:
    pieces: Pieces = []
    for marked, group in groupby(zip(words, marks, strict=True), key=lambda pair: pair[1]):
        text = "".join(word for word, _ in group)
        pieces += [(text.removesuffix(text.lstrip()), False), (text.lstrip(), marked)]
    return pieces
