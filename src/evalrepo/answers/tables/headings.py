"""What a column's heading says: which quantity it holds, and in what unit."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from evalrepo.answers.language.stems import stem
from evalrepo.answers.language.vocabulary import PLANS
from evalrepo.answers.tables.periods import other_period
from evalrepo.answers.values import CODES, SCALE_WORDS, SIGNS

_WORD = re.compile(r"[^\W\d_]+|%")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LONGEST = 300
_PAST = re.compile(r"(?i)\b(?:last|previous|prior) (?:year|quarter|month|week)|\byesterday|\b\w+ ago\b")
_PRESENT = re.compile(r"(?i)\b(?:this (?:year|quarter|month|week)|current|today|now)\b")
_MONEY = "|".join(map(re.escape, sorted([*SIGNS, *CODES], key=len, reverse=True)))
_CURRENCY = rf"(?<![A-Za-z])(?:{_MONEY})(?![a-z]{{3}}|[A-Z]{{3}}| ?[1-9])"
_SCALE = (
    r"(?<![\d.,])(?<!\d )(?<!per )(?:"
    r"(?<![A-Za-z])(?P<word>(?i:thousands?|millions?|billions?|lakhs?|crores?|mio|bn|mn))\b"
    rf"|(?:{_MONEY}|\bin )[ _]?(?P<suffix>(?i:k|mm?|b))\b"
    rf"|(?:\(|_)(?P<letter>[kKB]|MM?)(?:\)|$)|\b(?P<prefix>[kKmM]) ?(?:{_MONEY})"
    r"|(?P<zeros>000)(?:['’]?s)?\b(?!,\d))"
)


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


IDENTIFIERS = frozenset(("id", "identifier", "code", "key", "sku", "zip", "no", "number", "num", "rank"))
PERCENT = _stems("% pct percent percentage")
PROPORTION = _stems("ratio rate share fraction margin growth change")
MONEY = _stems(
    "revenue sales cost profit income amount spend expense price fee budget balance mrr arr gmv bookings"
)
AVERAGED = PERCENT | PROPORTION | _stems("avg average mean median per price min max minimum maximum")
# A heading with one of these holds something to compare the figures with.
_PLANS = frozenset(map(stem, (*PLANS, "projected")))
_BENCHMARKS = _PLANS | _stems("planned expected prior previous benchmark")
_DERIVED = _stems("share change growth rank variance delta difference cumulative yoy mom qoq vs")
_OPPOSITES = [
    _stems(each)
    for each in (
        "gross net",
        "revenue cost profit",
        "sales cost profit",
        "min max",
        "median average",
        "new returning",
    )
]
_FILLERS = _stems("total sum count number num no n of the in by value amount actual result star")
_SPELLINGS = {
    "avg": "averag",
    "mean": "averag",
    "qt": "quantit",
    "qty": "quantit",
    "rev": "revenu",
    "pct": "%",
}


class HeadingUnit(NamedTuple):
    """The unit that a heading or a caption gives to bare numbers."""

    places: int = 0
    currency: str | None = None
    percent: bool = False


def plain_name(name: str) -> str:
    """A name without case and punctuation: `Net revenue` is `net_revenue`."""
    return "".join(filter(str.isalnum, name.casefold()))


def name_parts(name: str) -> list[str]:
    return _WORD.findall(_CAMEL.sub("_", name).casefold())


@lru_cache(maxsize=1024)
def stems(name: str) -> frozenset[str]:
    return frozenset(_SPELLINGS.get(word, stem(word)) for word in name_parts(name[:_LONGEST]))


def subject(heading: str) -> frozenset[str]:
    """The words that say what a column holds, without its unit and words such as "total"."""
    bare = re.sub(_CURRENCY, " ", re.sub(_SCALE, " ", heading[:_LONGEST]))
    words = stems(bare) - _FILLERS - PERCENT
    # "Order number" tells orders apart, and does not count them.
    return words | {"id"} if words and name_parts(bare)[-1] in IDENTIFIERS else words


@lru_cache(maxsize=1024)
def heading_unit(heading: str) -> HeadingUnit:
    """The unit in "Revenue ($M)", "revenue_eur" or "in thousands"."""
    heading = re.sub(r"_([a-z]{3})(?![a-z])", _as_code, heading[:_LONGEST])
    places = 0
    if scale := re.search(_SCALE, heading):
        places = 3 if scale["zeros"] else SCALE_WORDS[scale[scale.lastindex or 0].lower()]
    money = re.search(_CURRENCY, heading)
    return HeadingUnit(
        places, SIGNS.get(money[0], money[0]) if money else None, bool(stems(heading) & PERCENT)
    )


def _as_code(suffix: re.Match[str]) -> str:
    return f" {suffix[1].upper()}" if suffix[1] in ("usd", "eur", "gbp", "jpy", "chf") else f" {suffix[1]}"


def is_comparison(heading: str) -> bool:
    """Whether a heading names a benchmark, or something worked out from the figures, such as a share."""
    return bool(stems(heading) & (_BENCHMARKS | _DERIVED)) or "%" in heading


def introduces_other_figures(caption: str, question: str) -> bool:
    """Whether the words above some rows say that they are targets, or another period's, which was not asked for."""
    if re.search(
        r"(?i)\b(?:against|vs|versus|compared|actuals?|up|down|beat|missed|since|than)\b",
        f"{caption} {question}",
    ):
        return False
    is_past = _PAST.search(caption)
    return (
        other_period(caption, question)
        or (len(caption.split()) < 8 and contradicts(stems(caption), stems(question)))
        or bool(
            is_past
            and re.search(r"(?i)\b(?:this|current|20\d\d)\b", question)
            and is_past[0].lower() not in question
        )
        or bool(stems(caption) & _PLANS and not stems(question) & _PLANS and len(caption.split()) < 8)
    )


def contradicts(said: frozenset[str], wanted: frozenset[str]) -> bool:
    """Whether words name the opposite of what is wanted, as "gross" does of "net", or "cost" of "revenue"."""
    return any(said & each and wanted & each and not said & wanted & each for each in _OPPOSITES)


def names_it(heading: str, name: str) -> int:
    """How many words a heading shares with a column's name, where one only shortens the other."""
    said, wanted = subject(heading), subject(name)
    if (said - wanted) & ({"id"} | _DERIVED | _BENCHMARKS | AVERAGED - _stems("average per")):
        return 0
    return len(said & wanted) if said <= wanted or wanted <= said else 0


def may_hold(name: str, others: Sequence[str], headings: dict[int, str], question: str) -> list[int]:
    """Which of the agent's columns of figures may stand for a trusted one, going by the headings alone."""
    wanted, asked = subject(name), stems(question)
    has_actual = any("actual" in stems(each) for each in headings.values())
    excused = wanted if wanted and has_actual else wanted | asked
    about = f"{name} {question}".replace("_", " ")
    # Of "This month" beside "Last month", the present is meant unless the past is asked for.
    has_past = any(map(_PAST.search, headings.values()))
    has_rest = any(not (_PAST.search(each) or is_comparison(each)) for each in headings.values())
    other_time = _PRESENT if _PAST.search(about) and not _PRESENT.search(about) else _PAST
    is_timed = has_past and has_rest and not other_time.search(name.replace("_", " "))

    def is_another(heading: str) -> bool:
        said = subject(heading)
        has_bare_name = bool(name) and not wanted and stems(name) <= stems(heading)  # such as `amount`
        return (
            bool(said & _BENCHMARKS and not excused & _BENCHMARKS)
            or contradicts(said, wanted)
            or (
                not has_bare_name
                and any(names_it(heading, each) > names_it(heading, name) for each in others)
            )
            or (is_timed and bool(other_time.search(heading)))
            or (len(headings) > 1 and other_period(heading, about))
        )

    left = {index: heading for index, heading in headings.items() if not is_another(heading)}
    if same := [index for index, each in left.items() if wanted and subject(each) == wanted]:
        return same
    named = [index for index, each in left.items() if names_it(each, name)]
    if not (named or others):  # the question may name the only measure
        named = [
            index for index, each in left.items() if subject(each) and subject(each) <= asked - _BENCHMARKS
        ]
    return [index for index, heading in left.items() if not named or index in named or not subject(heading)]
