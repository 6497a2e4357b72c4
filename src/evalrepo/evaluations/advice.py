"""Warnings about an evaluation that is valid, but may not check what its author meant."""

import re
from collections.abc import Iterator

from evalrepo.answers.trusted import trusted_from_text
from evalrepo.errors import Location, Problem
from evalrepo.evaluations.case import Case
from evalrepo.yamlfile.document import Document, Node

_COUNT_QUESTION = re.compile(
    r"\bhow many\b(?!.*\b(average|per)\b)|^(?!.*\baverage\b).*\b(number|count) of\b", re.I
)
_COUNT_SQL = re.compile(r"\s*(select\s+)?count\s*\([^()]*\)\s*(as\b|from\b|filter\b|$)", re.I)
_YEAR_QUESTION = re.compile(r"\b(what|which) (\w+ )?year\b|^when\b", re.I)
_COMMENT = re.compile(r"[ \t]+#(.?)")
_PROSE_KEYS = ("question", "value", "expect", "sql")


def loose_tolerance_warning(case: Case, where: Location) -> Problem | None:
    """Warn if the default tolerance is too loose for this question, which expects a year or a count."""
    expect, text = case.expect, case.question.question
    kind = expect.type
    if isinstance(expect.value, str):
        kind = trusted_from_text(expect.value, expect.type, expect.unit, expect.scale).type
    if not expect.has_trusted_answer or kind not in (None, "number", "count") or expect.unit:
        return None
    query = expect.sql or (case.metric.measure if case.metric else "")
    if _YEAR_QUESTION.search(text) and (kind or not text.lower().startswith("when")):
        what = "a year, and the default tolerance of 3% lets it be 60 years off"
    elif kind == "count" or _COUNT_QUESTION.search(text[:1000]) or _COUNT_SQL.match(query):
        what = "a count, and the default tolerance of 3% lets 1,030 pass for 1,000"
    else:
        return None
    fix = "Write `tolerance: 0` for an exact match, or `tolerance: 3%` to keep it."
    return Problem(f"{case.question.id!r} expects {what}", where, fix, "warning")


def cut_text_warnings(document: Document, node: Node) -> Iterator[Problem]:
    """Warn of unquoted text that YAML cuts off at ` #`, as before an order's number."""
    for key, value in node.pairs():
        if key.data in _PROSE_KEYS and value.style == "" and isinstance(value.data, str):
            comment = _COMMENT.match(document.text, value.end)
            unfinished = key.data == "question" and not value.data.endswith(("?", ".", "!"))
            if comment and (comment[1].strip() or unfinished):
                yield Problem(
                    f"`{key.data}` ends at ` #`, which starts a comment: it reads {str(value.data)[-60:]!r}",
                    document.at(comment.start(1) - 1),
                    "If the rest belongs to it, quote the whole text.",
                    "warning",
                )
    for child in node.children:
        if child.children:
            yield from cut_text_warnings(document, child)
