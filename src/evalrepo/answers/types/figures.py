"""Several named figures in one answer, each of a single-value type."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from evalrepo.answers import types
from evalrepo.answers.table import DifferingRow, Table, TableDifference
from evalrepo.answers.values import (
    EXACTLY,
    NOTHING,
    Asked,
    Given,
    Match,
    QueryFacts,
    Reading,
    Trusted,
    UnreadableValue,
)

if TYPE_CHECKING:
    from evalrepo.answers.answer import Answer

SINGLE = False


def recognises(given: Given) -> bool:
    return bool(given.figures)


def parse(given: Given) -> Trusted:
    """The value is each figure's own `Trusted`, by name. `detail` pairs each name with its `Asked`."""
    figures = {}
    for name, figure in (given.figures or dict(_columns(given))).items():
        try:
            figures[name] = _parse_figure(name, figure, given)
        except UnreadableValue as error:
            raise UnreadableValue(f"the figure {name!r}: {error}", error.fix) from None
    detail = tuple((name, each.asked) for name, each in figures.items())
    shown = "; ".join(f"{name}: {each.shown}" for name, each in figures.items())
    widest = max(
        (each.tolerance for each in figures.values()), key=lambda each: each.relative, default=EXACTLY
    )
    return Trusted(
        figures, shown, Asked(given.question, "values", locale=given.locale, detail=detail), widest
    )


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    from evalrepo.answers.answer import Answer
    from evalrepo.answers.figures import placing

    return _if_whole(placing.in_answer(Answer(text), asked).values, asked)


def read_table(table: Table, asked: Asked) -> Reading:
    from evalrepo.answers.figures import placing

    return _if_whole(placing.in_table(table, asked).values, asked)


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.figures import placing

    placed = placing.in_answer(answer, asked)
    return _if_whole(placed.values, asked, placing.span_of(placed, answer)) if placed.is_marked else NOTHING


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    """Read the figures. Where only some can be placed, it is `unsure`, with those as its value."""
    from evalrepo.answers.figures import placing
    from evalrepo.answers.refusal import declines

    placed = placing.in_answer(answer, asked)
    if values := placed.values:
        unplaced = tuple(name for name, _ in asked.detail if name not in values)
        return Reading("unsure" if unplaced else "value", values, placing.span_of(placed, answer), unplaced)
    return Reading("refusal") if declines(answer.text) else NOTHING


def compare(observed: Mapping[str, Any], trusted: Trusted) -> Match:
    figures: dict[str, Trusted] = trusted.value
    matches = {
        name: types.answer_type(each.type).compare(observed[name], each)
        for name, each in figures.items()
        if name in observed
    }
    shown = "; ".join(f"{name}: {match.observed}" for name, match in matches.items())
    wrong = {name: match for name, match in matches.items() if match.failure}
    parts = [
        f"{name}: {match.message}"
        if match.message
        else f"{name} is {match.observed}, not {figures[name].shown}"
        for name, match in wrong.items()
    ]
    if unplaced := [name for name in figures if name not in matches]:
        parts.append(f"it is unclear what the answer gives for {', '.join(unplaced)}")
    if not wrong:
        return Match("ambiguous", shown, message=parts[0], partial=True) if unplaced else Match(None, shown)
    rows = tuple(
        DifferingRow((name, figures[name].shown), (name, each.observed)) for name, each in wrong.items()
    )
    table = TableDifference("wrong_rows", ("figure", "value"), differing_count=len(rows), differing=rows)
    return Match(next(iter(wrong.values())).failure, shown, message="; ".join(parts), table=table)


def follow_up(asked: Asked) -> str:
    names = ", ".join(name for name, _ in asked.detail)
    return f"Please give your final answer as one `name: value` line for each of these, with nothing else: {names}."


def _if_whole(values: Mapping[str, Any], asked: Asked, span: tuple[int, int] | None = None) -> Reading:
    return Reading("value", values, span) if len(values) == len(asked.detail) else NOTHING


def _parse_figure(name: str, figure: Given, whole: Given) -> Trusted:
    """Parse one figure. The question's `unit` and `scale` apply only to the amounts that can take them."""
    figure = replace(
        figure,
        question=f"What is the {name.replace('_', ' ')}?",
        locale=whole.locale,
        tolerance=figure.tolerance or whole.tolerance,
    )
    trusted = types.parse(figure)
    if trusted.type in ("number", "currency"):
        for key in ("unit", "scale"):
            if getattr(whole, key) and not getattr(figure, key):
                with suppress(UnreadableValue):  # it is written with a currency or a scale of its own
                    wider = replace(figure, **{key: getattr(whole, key)})
                    trusted, figure = types.parse(wider), wider
    return trusted


def _columns(given: Given) -> Iterator[tuple[str, Given]]:
    """The figures of a query's one row, named by its columns."""
    rows = given.rows
    if len(rows.rows) != 1:
        fix = "Make it return one row with a column for each figure, or write `type: table`."
        raise UnreadableValue(f"it holds {rows.shape}, not one row", fix)
    if len(set(rows.columns)) < len(rows.columns):
        raise UnreadableValue("two of its columns have the same name", "Name each one with `as`.")
    for place, name in enumerate(rows.columns):
        cell = Table((name,), ((rows.rows[0][place],),), rows.kinds[place : place + 1])
        yield name, Given(cell, query=partial(_facts_of_column, given, place))


def _facts_of_column(given: Given, place: int) -> QueryFacts:
    facts = given.query()
    return QueryFacts(
        counts=frozenset([0] if place in facts.counts else []),
        grouped=frozenset([0] if place in facts.grouped else []),
    )
