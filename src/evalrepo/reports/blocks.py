"""A report's content, before it is formatted. All text here is raw; each format escapes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Items:
    items: list[str]


@dataclass(frozen=True)
class Grid:
    heading: tuple[str, ...]
    rows: list[tuple[str, ...]]


@dataclass(frozen=True)
class Card:
    """One question, with labelled facts. `tone` is pass, fail, or anything else for a warning."""

    word: str
    tone: str | None
    title: str
    notes: tuple[str, ...]
    facts: list[tuple[str, str]]
    link: str | None = None  # http or https only


Block = Heading | Note | Items | Grid | Card
