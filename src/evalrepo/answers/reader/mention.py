"""A value, at the place where the prose mentions it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from evalrepo.answers.types import Number

# Scripts that put spaces between words. Beside any other, such as Chinese, a number stands free.
LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ԯ"


@dataclass(slots=True)
class Mention:
    start: int
    end: int
    value: Number | date | None  # None: it looks like a value, but has no certain reading (`12,5` in English)
    bracketed: bool = False  # alone in round brackets, which may be an accountant's minus
    in_words: bool = False


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these words, with any kind of space inside them."""
    return "|".join(re.escape(word).replace(r"\ ", r"\s") for word in sorted(words, key=len, reverse=True))
