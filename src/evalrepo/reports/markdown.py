"""A run or a comparison as Markdown, for a file, a step summary or a comment."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from evalrepo.reports.run_blocks import gate_title, page_blocks
from evalrepo.reports.text import Block, Card, Grid, Heading, Items, Note, clip, escape
from evalrepo.runs.run import Run

_CUT = "\n**This is cut short to fit. The report's files hold the rest.**\n"
_LONGEST_TEXT = 1000
_LONG_FRACTION = re.compile(r"((?<!\d)0\.0*[1-9]\d{5}|(?<!\d)[1-9]\d*\.\d{6})\d{4,}")


def run_markdown(run: Run, limit: int | None = None) -> str:
    """Write a run as Markdown of at most `limit` bytes. It is cut between lines, and what matters comes first."""
    lines = _lines(page_blocks(run))
    kept = [f"## evalrepo: {gate_title(run)}\n"]
    room = (limit or 0) - len(kept[0]) - len(_CUT)
    for line in lines:
        room -= len(line.encode()) + 1
        if limit is not None and room < 0:
            return "".join(kept) + _CUT
        kept.append(f"{line}\n")
    return "".join(kept)


def blocks_markdown(blocks: Iterable[Block]) -> str:
    return "\n".join(_lines(blocks)).strip()


def _text(text: str) -> str:
    return escape(_without_float_noise(clip(text, _LONGEST_TEXT)))


def _without_float_noise(text: str) -> str:
    """Cut a float's long fraction after six digits that count, and mark the cut."""
    return _LONG_FRACTION.sub(r"\1…", text)


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        yield ""
        match block:
            case Heading(text):
                yield f"### {_text(text)}"
            case Note(text, strong):
                yield f"**{_text(text)}**" if strong else _text(text)
            case Items(items):
                yield from (f"- {_text(item)}" for item in items)
            case Grid(heading, rows):
                yield f"| {' | '.join(map(_text, heading))} |"
                yield "|" + "---|" * len(heading)
                yield from (f"| {' | '.join(map(_text, row))} |" for row in rows)
            case Card():
                yield from _card(block)


def _card(card: Card) -> Iterator[str]:
    yield " · ".join((f"**{card.word.upper()} {_text(card.title)}**", *map(_text, card.notes)))
    yield ""
    for label, text in card.facts:
        # The address is its own label, so that a reviewer sees where the agent's link leads.
        if text == card.link and len(text) < _LONGEST_TEXT:
            yield f"- {label}: <{quote(text, safe=':/?#@!$&+,;=%')}>"
        else:
            yield f"- {label}: {_text(text)}"
    if card.grid:
        yield from _lines([card.grid])
