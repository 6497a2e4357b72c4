"""Cut words short, so that the forms of one word are equal. Each way is rougher than the one before."""

import re
from functools import lru_cache

_INFLECTION = re.compile(r"(?<=\w{3})(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ing|ies|ied|ed|es|e|s|y)$")
_IRREGULAR = {"sold": "sell", "spent": "spend", "paid": "pay", "bought": "buy", "won": "win", "sent": "send"}
_SHORT = 6


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """A word without its plural or its tense, so that "costs" meets "costing"."""
    return _INFLECTION.sub("", word)


def short_stem(word: str) -> str:
    """The first letters of a word's stem, so that "profit" meets "profitable"."""
    return stem(word)[:_SHORT]


@lru_cache(maxsize=4096)
def root(word: str) -> str:
    """A short stem in which "sold" also meets "sell", "adoption" meets "adopt", and "07" meets "7"."""
    return _ENDING.sub("", _IRREGULAR.get(word) or word.lstrip("0"))[:_SHORT]
