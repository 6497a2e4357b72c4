"""Names."""

from typing import TYPE_CHECKING

from evalrepo.answers.names import folded
from evalrepo.answers.table import Table
from evalrepo.answers.values import NOTHING, Asked, Given, Match, Reading, Trusted, refuse_units

if TYPE_CHECKING:
    from evalrepo.answers.answer import Answer

SINGLE = True
_WRAPPERS = {"*": "*", "_": "_", "`": "`", '"': '"', "'": "'", "“": "”", "‘": "’", "«": "»", "„": "“"}


def recognises(given: Given) -> bool:
    return True


def parse(given: Given) -> Trusted:
    refuse_units(given, "text")
    names = tuple(sorted({given.cell, *given.also, *given.among}))
    return Trusted(given.cell, given.cell, Asked(given.question, "text", locale=given.locale, names=names))


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    return Reading("value", text.strip(), (0, len(text)))


def read_table(table: Table, asked: Asked) -> Reading:
    return read_value(table.only_cell, asked, is_number=False) if table.only_cell else NOTHING


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.refusal import declines

    if declines(answer.text):
        return Reading("refusal")
    reading = _bare_reply(answer.text)
    longest = max(len(name.split()) for name in asked.names) + 1
    return reading if reading.value and len(reading.value.split()) <= longest else NOTHING


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    return NOTHING


def compare(observed: str, trusted: Trusted) -> Match:
    return Match(None if folded(observed) == folded(trusted.value) else "wrong_value", observed)


def follow_up(asked: Asked) -> str:
    return "Please give your final answer as one single value, with nothing else."


def _bare_reply(text: str) -> Reading:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    while start < end - 1:
        last = end - 2 if text[end - 1] == "." else end - 1
        if last == start or _WRAPPERS.get(text[start]) != text[last]:
            break
        start, end = start + 1, last
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
    return Reading("value", text[start:end], (start, end)) if start < end else Reading("none")
