"""Pieces of regular expressions that the readers share."""

import re
from collections.abc import Iterable

# Scripts that put spaces between words. Beside any other, such as Chinese, a number stands free.
LETTER = "A-Za-zÀ-ÖØ-öø-ɏͰ-ԯ"


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of these words, with any kind of space inside them."""
    return "|".join(re.escape(word).replace(r"\ ", r"\s") for word in sorted(words, key=len, reverse=True))
