"""Text in pieces, each marked or not. The templates escape every piece, so no markup is built here."""

import re
from difflib import SequenceMatcher
from itertools import groupby

from evalrepo.grading.evidence import Attempt, QueryResult
from evalrepo.grading.results import Result

Pieces = list[tuple[str, bool]]

_SQL_WORD = r"""\s*(?:'[^']*'|"[^"]*"|(?<!:):\w+|[\w.]+|\S)"""
_MOST_WORDS = 2000  # matching them is quadratic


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
