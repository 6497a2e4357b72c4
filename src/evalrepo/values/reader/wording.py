"""Reduce words to what they are about: a subject and a period."""

import re
from dataclasses import dataclass
from functools import lru_cache

from evalrepo.values.locales import Notation
from evalrepo.values.reader import cues
from evalrepo.values.reader.languages import translator

_TOKEN = re.compile(r"\d{4}-\d\d\b|[^\W_]+(?:'t)?|[^\w\s]")
_PERIOD = re.compile(
    r"(?:fy|cy)?(?P<year>(?:19|20)\d\d)(?:-(?P<month>\d\d))?|fy(?P<short>\d\d)|q(?P<q>[1-4])"
)
_ENDING = re.compile(r"(?<=...)(?:ations?|ions?|ing|ies|ied|ed|es|e|s|y)$")
_ORDINALS = {"first": "q1", "second": "q2", "third": "q3", "fourth": "q4"}
_STEM_LENGTH = 6

Period = tuple[str, int]  # such as ("month", 3)


@dataclass(slots=True)
class Gist:
    subject: set[str]
    periods: set[Period]


def tokens(text: str, notation: Notation) -> list[str]:
    """Lower-case words and single marks, with the cue words in English."""
    text = text.lower().replace("’", "'")
    translate = translator(notation.language)
    return _TOKEN.findall(translate(text) if translate else text)


def gist(words: list[str], notation: Notation, *, baselines: bool = False) -> Gist:
    """A period that is only compared with (`up from May`) is left out, unless `baselines` is set."""
    found = Gist(set(), set())
    for index, word in enumerate(words):
        if word in cues.PLAIN:
            continue
        if word in _ORDINALS and words[index + 1 : index + 2] == ["quarter"]:
            word = _ORDINALS[word]
        subject, periods = _meaning(word, notation)
        if subject:
            found.subject.add(subject)
        elif periods and (baselines or cues.CONTRASTS.isdisjoint(words[max(0, index - 3) : index])):
            following = "".join(words[index + 1 : index + 2])
            is_verb = word == "may" and following in ("be", "have", "not")
            is_baseline = index == 1 and words[0] == "on" and not following.isdigit()
            if not is_verb and not is_baseline:  # `down 6% on May`
                found.periods.update(periods)
    return found


def stem(word: str) -> str:
    return _ENDING.sub("", word.lstrip("0"))[:_STEM_LENGTH]


@lru_cache(maxsize=4096)
def _meaning(word: str, notation: Notation) -> tuple[str, tuple[Period, ...]]:
    if word in notation.months:
        return "", (("month", notation.months[word]),)
    if period := _PERIOD.fullmatch(word):
        year = period["year"] or (period["short"] and "20" + period["short"])
        parts = (("year", year), ("month", period["month"]), ("quarter", period["q"]))
        return "", tuple((unit, int(number)) for unit, number in parts if number)
    return stem(word) if word[0].isalnum() else "", ()
