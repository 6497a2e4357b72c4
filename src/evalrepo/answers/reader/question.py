"""What a question asks for, as far as its wording shows."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from evalrepo.answers.locales import Notation, notation
from evalrepo.answers.reader import cues
from evalrepo.answers.reader.wording import Period, gist, stem, tokens
from evalrepo.answers.values import Asked

Kind = Literal["count", "currency", "percent", "ratio", "date", "year", "any"]

_SENTENCE_END = re.compile(r"(?<=[.?:])\s")
_NAME = re.compile(r"(?<=\w )[A-Z]\w++(?! [A-Z]|['’]s)")
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_YEAR = re.compile(r"\b(?:what|which) (?:\w+ )?year\b|^when\b")
_COUNTED = re.compile(r"(?:how many|number of) (?:\w+ ){0,2}?((?:\w{3,}s\b ?)+)")
_MARGIN = re.compile(r"how (?:many|much) (?:more|less|fewer|higher|lower|bigger|larger|smaller)\b")
_DURATION = re.compile(
    r"\b(?:many|in|of|average|median) (?:\w+ )?(?:second|minute|hour|day|week|month|year)s\b"
)


@dataclass(frozen=True, slots=True)
class Question:
    asked: Asked
    notation: Notation
    text: str  # in lower case
    words: frozenset[str]
    subject: frozenset[str]  # stems from the sentence that asks
    names: frozenset[str]  # the ones among them that were capitalised, such as a region
    counted: frozenset[str]  # the stems of what `how many` counts
    periods: frozenset[Period]
    figures: frozenset[str]
    kind: Kind
    change: bool  # it asks how far something moved
    downward: bool  # it asks for a fall or a loss, which is then a positive number
    duration: bool

    @property
    def year(self) -> int | None:
        years = [number for unit, number in self.periods if unit == "year"]
        return years[0] if len(years) == 1 else None

    def relevance(self, subject: set[str] | frozenset[str]) -> int:
        """How much of the question's subject is there. Names count twice."""
        return len(self.subject & subject) + len(self.names & subject)

    def excludes(self, periods: set[Period]) -> bool:
        """Whether those are other months, quarters or years than the ones asked about."""
        units = {unit for unit, _ in periods} & {unit for unit, _ in self.periods}
        return bool(units - {unit for unit, _ in periods & self.periods})


@lru_cache(maxsize=256)
def understand(asked: Asked) -> Question:
    written = notation(asked.locale)
    # Instructions and definitions around the question would blur its subject.
    sentences = _SENTENCE_END.split(asked.question)
    asking = next((each for each in sentences if each.endswith("?")), asked.question)
    text, sequence = asked.question.lower(), tokens(asking, written)
    words = frozenset(sequence)
    about = gist(sequence, written, baselines=True)
    counted = _COUNTED.search(" ".join(sequence))
    return Question(
        asked=asked,
        notation=written,
        text=text,
        words=words,
        subject=frozenset(about.subject),
        names=frozenset(stem(name.lower()) for name in _NAME.findall(asking)) & about.subject,
        counted=frozenset(map(stem, counted[1].split() if counted else ())),
        periods=frozenset(about.periods),
        figures=frozenset(_FIGURE.findall(text)),
        kind=_kind(asked, text, words),
        change=bool(words & cues.CHANGE or _MARGIN.search(text)),
        downward=bool(words & cues.DOWN) and not words & cues.UP and "change" not in words,
        duration=bool(words & cues.DURATION or _DURATION.search(text)),
    )


def _kind(asked: Asked, text: str, words: frozenset[str]) -> Kind:
    if asked.type in ("number", "count") and _YEAR.search(text):
        return "year"
    if asked.type in ("currency", "percent", "ratio", "date"):
        return asked.type
    if asked.unit:
        return "currency"
    if "how many" in text or "number of" in text:
        return "count"
    if words & cues.PROPORTION:
        return "ratio"
    return "count" if asked.type == "count" else "any"
