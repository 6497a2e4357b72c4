"""Yes or no."""

import re
from typing import TYPE_CHECKING

from evalrepo.answers.table import Table
from evalrepo.answers.values import (
    NOTHING,
    Asked,
    Given,
    Match,
    Reading,
    Trusted,
    UnreadableValue,
    quoted,
    refuse_units,
)

if TYPE_CHECKING:
    from evalrepo.answers.answer import Answer

SINGLE = True
_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_FLAG = r"(?i)(?:is|was|has|did|met|answer|result|exists|case)(?![a-z])|.*[<>=]"
_ASKS_WHETHER = r"(?i)(?:^|[.,:] )(?:is|are|was|were|do|does|did|has|have|had|can|will|should)\b"


def recognises(given: Given) -> bool:
    words = given.cell.strip()
    if given.kind == "boolean":
        return True
    if given.also or given.among or words == "NO":  # NO is Norway
        return False
    if words.lower() in ("yes", "no"):
        # In a column of text they may be names, as a survey's choices are.
        return given.kind is None or bool(re.search(_ASKS_WHETHER, given.question))
    return words.lower() in ("true", "false")


def parse(given: Given) -> Trusted:
    value = _plain(given.cell)
    if value is None:
        if given.kind:
            fix = "Make it return a comparison, such as `sum(revenue) >= 1000`."
            raise UnreadableValue(f"the query gave {quoted(given.cell)}, which is neither yes nor no", fix)
        raise UnreadableValue(f"{quoted(given.cell)} is neither yes nor no", "Write `yes` or `no`.")
    refuse_units(given, "answer")
    return Trusted(value, _written(value), Asked(given.question, "boolean", locale=given.locale))


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    from evalrepo.answers.yes_no import stated

    if (value := _plain(text)) is not None:
        return Reading("value", value, (0, len(text)))
    reading = _read_said(text, asked)
    return stated.read(text, asked) if reading == NOTHING else reading


def read_table(table: Table, asked: Asked) -> Reading:
    cell = table.only_cell
    # A query's 0 or 1 may as well be a count, of late orders or of timely ones.
    if cell is None or (cell[:1].isdigit() and not re.match(_FLAG, table.columns[0])):
        return NOTHING
    return read_value(cell, asked, is_number=False)


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    return _read_said(answer.text, asked)


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.yes_no import stated

    return stated.read(answer.text, asked)


def compare(observed: bool, trusted: Trusted) -> Match:
    return Match(None if observed == trusted.value else "wrong_value", _written(observed))


def follow_up(asked: Asked) -> str:
    return "Please give your final answer as yes or no, with nothing else."


def _read_said(text: str, asked: Asked) -> Reading:
    from evalrepo.answers.yes_no import said, stated

    reading = said.read(text, asked)
    if reading.outcome == "value" and (words := stated.contradiction(text, asked, reading.value)):
        return Reading("ambiguous", rivals=(_written(reading.value), words))
    return reading


def _plain(text: str) -> bool | None:
    return _VALUES.get(text.strip().lower().removesuffix(".0"))


def _written(value: bool) -> str:
    return "yes" if value else "no"
