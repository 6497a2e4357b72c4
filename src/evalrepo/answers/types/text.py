"""Names. A reading is a tuple of the names that the answer gives: one, unless several tie or share a part."""

import re
from typing import TYPE_CHECKING

from evalrepo.answers.table import Table
from evalrepo.answers.values import NOTHING, Asked, Given, Match, Reading, Trusted, refuse_units

if TYPE_CHECKING:
    from evalrepo.answers.answer import Answer

SINGLE = True
_WRAPPING = " \t\r\n*_`\"'“”‘’«»„"


def recognises(given: Given) -> bool:
    return True


def parse(given: Given) -> Trusted:
    """`rules` holds every name that is right, and `detail` says whether the wrong ones are known too."""
    refuse_units(given, "text")
    tied = [row[0] for row in given.tied.rows if row[0] is not None] if given.tied else []
    right = (given.cell, *given.also, *tied)
    names = tuple(sorted({*right, *given.among}))
    has_rivals = len(names) > len(set(right))
    asked = Asked(given.question, "text", locale=given.locale, names=names, detail=has_rivals)
    return Trusted(given.cell, given.cell, asked, rules=right)


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    from evalrepo.answers.answer import Answer
    from evalrepo.answers.naming.choice import choose

    if bare := _bare_name(text, asked):
        return bare
    reading = choose(Answer(text), asked).reading
    return Reading("value", (text.strip(),), (0, len(text))) if reading == NOTHING else reading


def read_table(table: Table, asked: Asked) -> Reading:
    from evalrepo.answers.naming.choice import reading_of
    from evalrepo.answers.naming.rankings import Cell, Ranking, leaders

    if table.only_cell:
        return _bare_name(table.only_cell, asked) or Reading("value", (table.only_cell,))
    rows = [[Cell(cell or "") for cell in row] for row in table.rows]
    reading = reading_of(leaders(Ranking(table.columns, rows), asked))
    return Reading(reading.outcome, reading.value, rivals=reading.rivals)


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.naming.choice import choose

    if bare := _bare_name(answer.text, asked):
        return bare
    reading, is_marked = choose(answer, asked)
    return reading if is_marked else NOTHING


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.naming.choice import choose

    return choose(answer, asked).reading


def compare(observed: tuple[str, ...], trusted: Trusted) -> Match:
    from evalrepo.answers.naming.candidates import spelling
    from evalrepo.answers.naming.choice import Each

    right = set(map(spelling, trusted.rules))
    verdicts = {spelling(name) in right for name in observed}
    shown = ", ".join(observed)
    if len(verdicts) > 1 and not isinstance(observed, Each):
        return Match("ambiguous", shown, message="the answer gives several names, and not all are right")
    return Match(None if True in verdicts else "wrong_value", shown)


def follow_up(asked: Asked) -> str:
    return "Please give your final answer as one single value, with nothing else."


def _bare_name(text: str, asked: Asked) -> Reading | None:
    """Read a text that is a name and nothing more: a known one of any length, or a single word."""
    from evalrepo.answers.language.names import find_known
    from evalrepo.answers.naming.candidates import resolve, spelling

    start = len(text) - len(text.lstrip(_WRAPPING))
    words = text[start:].rstrip(_WRAPPING + ".") or text.strip()
    span = (text.find(words), text.find(words) + len(words))
    if not words or len(words) > 2 * max(map(len, asked.names), default=0) + 40:
        return None
    name = resolve(words, asked)
    if name.kind == "known" and spelling(name.name) == spelling(words) and "~~" not in words:
        return Reading("value", (name.name,), span)
    if find_known(words, asked.names) == [(name.name, 0, len(words))]:
        return Reading("value", (name.name,), span)
    return (
        Reading("value", (words,), span)
        if name.kind == "found" and re.fullmatch(r"[\w+#.-]+", words)
        else None
    )
