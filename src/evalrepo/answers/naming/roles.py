"""The part that a name plays in its sentence, told from the words around it and never from which name it is."""

import re
from typing import Literal

from evalrepo.answers.names import FUNCTION_WORDS, name_words
from evalrepo.answers.naming.question import Question, stem, stems

Role = Literal["answer", "other", "echo", "opening"]

_QUOTES = tuple("`\"“'‘")
_OPENS = re.compile(r"(?:^|[.!?:\n])[\W\d]*$")
# A first word stands as a name does where it is alone, or the subject of a verb in the singular or the past.
_STANDS_ALONE = re.compile(
    r" *(?:$|[\n.,;:!(—–-]|(?:and|or|at|with|had|did|won|led|sold|made|took|came|sang|wrote|beat|[a-z]+(?:ed|s))\b)"
)
_PREPOSITION = re.compile(
    r"\b(?:(?:in|from)(?: [a-z]+)?|on|at|of|for|as|(?P<to>to)|near|during|throughout) +(?:the +)?\W?$", re.I
)
_PASSIVE = re.compile(
    r"\b([a-z]+(?:ed|en|ung|un|ilt|ade)) by (?:(?!(?:and|of|in|for|with|from|to)\b)[\w&-]+ +){0,5}$"
)
# Verbs that stand in for one another. To have done one of these is not to have done another.
_ACTS = tuple(
    map(
        stems,
        (
            "sing sings sang sung perform recorded",
            "write wrote written composed",
            "play portray voice",
            "direct",
        ),
    )
)
_ARTICLE = re.compile(r"\b(?:an?|the(?: [a-z]+(?:al|ic|ar|st))?|his|her|their|by|\d+) +$", re.I)
_NEXT_WORD = re.compile(r" ([a-z][a-z-]+)\b")
_REACH = 20


def opens(text: str, start: int) -> bool:
    """Whether a word is the first of a sentence or a label."""
    return bool(_OPENS.search(text[max(0, start - 12) : start])) and text[start - 1 : start] not in _QUOTES


def role_in(text: str, start: int, end: int, question: Question) -> Role:
    """The role of the name at a span."""
    words, before = text[start:end], text[max(0, start - _REACH) : start]
    if words.isalpha() and words.istitle() and opens(text, start) and not _STANDS_ALONE.match(text, end):
        return "opening"
    if question.offers_choices and question.holds(words):
        return "answer"
    if question.extreme and not question.wants_person:
        return "answer"
    own = {stem(key) for key in name_words(words) if key not in FUNCTION_WORDS and len(key) > 2}
    if question.wants_person and own & question.measure:
        return "echo"
    preposition = _PREPOSITION.search(before)
    if question.wants_place:
        is_other = own & question.measure and not preposition
    elif question.wants_person:
        is_title = before.endswith(_QUOTES) and not re.search(r"\b(?:by|called|named) .$", before)
        is_other = (
            is_title or (preposition and not preposition["to"]) or did_it(text, start, question) is False
        )
    else:
        is_other = False
    return "other" if is_other or _describes(text, before, end, question) else "answer"


def did_it(text: str, start: int, question: Question) -> bool | None:
    """Whether a name follows "by" and the question's verb, or "by" and a verb for another act. None if neither."""
    if not (passive := _PASSIVE.search(text, max(0, start - 70), start)):
        return None
    verb = stem(passive[1])
    asked = frozenset().union(*(act for act in _ACTS if act & question.stems))
    if verb in question.stems | asked:
        return True
    return False if asked and any(verb in act for act in _ACTS) else None


def _describes(text: str, before: str, end: int, question: Question) -> bool:
    """Whether a name only describes the next word, as in "a Danish firm" and "Acme's founder"."""
    if text.startswith(("'s ", "’s "), end) or before.endswith((", a ", ", an ")):
        return True
    article, following = _ARTICLE.search(before), _NEXT_WORD.match(text, end)
    if not article or not following or following[1] in FUNCTION_WORDS:
        return False
    is_kind = stem(following[1]) in question.stems - question.measure
    return not is_kind and not following[1].endswith(("ed", "ing"))
