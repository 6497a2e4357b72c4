"""Numbers that are spelled out in English."""

import re
from decimal import Decimal

from evalrepo.values.reader.mention import any_of

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_AMOUNTS = {word: index for index, word in enumerate(_SMALL.split())} | {
    word: 10 * index for index, word in enumerate(_TENS.split(), 2)
}
_GROUPS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_NOTHING = ("no", "none", "nil", "nobody", "nothing", "any")

_AMOUNT = rf"(?:{any_of(_AMOUNTS)})\b"
_MULTIPLE = rf"(?:hundred|dozen|{any_of(_GROUPS)})\b"
# A quick test that spares most words the whole pattern.
FIRST_LETTERS = r"(?i:ze|on|t(?:w|en|hr|hir)|f(?:ou|ort|i[vf])|s(?:ix|ev)|e[il]|n[io]|any|a\ |hal)"
SPELLED = (
    rf"(?:{_AMOUNT}|(?:half\ )?a\ (?={_MULTIPLE}){_MULTIPLE})"
    rf"(?:[ -](?:{_MULTIPLE}(?:,?(?:\ and)?\ {_AMOUNT})?|{_AMOUNT}|point\ {_AMOUNT}|and\ a\ half\b)){{0,30}}"
    rf"|(?:{any_of(_NOTHING)})\b"
)


def spelled_amount(words: str) -> tuple[Decimal | None, bool]:
    """The amount, if the words make one, and whether they hold a word of scale."""
    total = group = Decimal(0)
    room = 100  # the next word must be below this: `twenty one` is a number, `one twenty` is not
    fraction = None
    for word in re.findall(r"[a-z]+", words.lower()):
        if word in _AMOUNTS:
            amount = _AMOUNTS[word]
            if amount >= room:
                return None, False
            if fraction:
                fraction /= 10
            else:
                room = 10 if amount >= 20 else 0
            group += amount * (fraction or 1)
        elif word == "point":
            fraction, room = Decimal(1), 10
        elif word == "half":
            group += Decimal("0.5")
        elif word in ("hundred", "dozen"):
            group, room = (group or Decimal(1)) * (100 if word == "hundred" else 12), 100
        elif word in _GROUPS:
            total, group, room, fraction = total + (group or 1) * _GROUPS[word], Decimal(0), 100, None
    return total + group, bool(total)
