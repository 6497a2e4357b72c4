"""A number at the place where the prose mentions it."""

from dataclasses import dataclass

from evalrepo.answers.values import Number


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    value: Number | None  # None: it looks like a value, but has no certain reading (`12,5` in English)
    bracketed: bool = False  # alone in round brackets, which may be an accountant's minus
    in_words: bool = False
