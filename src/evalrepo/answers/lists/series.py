"""Find the parts of a sentence that stand as its members do, though no name was read in them."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from evalrepo.answers.language.names import FUNCTION_WORDS
from evalrepo.answers.lists.mentions import Candidate
from evalrepo.answers.lists.question import content, topic_of
from evalrepo.answers.values import Asked

_JOIN = re.compile(r"\([^()\n]{0,200}\)|(,(?!\d)|[;:>→]|(?<!\S)\d\d?[.)] |\b(?:and|then|followed by)\b)")
_LEAD = re.compile(r"(?i)[\s`\"“]*+(?:(?:the|finally|lastly|with) +)*+")
_FIGURE = re.compile(r"(?<![\w.])([$€£]?)\d[\d.,]*+(%?)")
_PLACE = re.compile(
    r"^ *(?:finally|lastly) |\b(?:second|third|fourth|fifth|next|last)[\s.]*(?:$|\(|at \W?\d)"
)
_TAKES_PLACE = re.compile(
    r"(?: [\w.-]+){1,3} (?:takes|took|comes|came|is|was) (?:second|third|fourth|fifth)\b"
)
_PLURAL_SUBJECT = re.compile(r"(?: [\w-]+){1,2} (?:are|were|have|both)\b")
_REMARK = re.compile(
    r"(?i)(?:up|down|about|around|roughly|nearly|almost|just|only|both|each|all|not|together|now|well|\w+ly|tied)\b"
    r"|(?:\w+ing|\w+ed) (?:\W?\d|(?:by|at|to|for|up|with)\b)|.*\b(?:total|average|overall|combined|target)\b"
)
_INTRODUCTION = re.compile(
    r"(?i)\W*(?:\w+ing|based|last|this|so|right|yes|sure|ok\w*|good|bad|today|yesterday|however|sorry|hi|hey)\b"
)
_LONGEST_PART = 200


def unread_members(sentence: str, members: list[Candidate], asked: Asked) -> Iterator[int]:
    """The offset of each part that may name one more member, as "jam" does in "Tea (40), then jam (30)"."""
    joins = [join for join in _JOIN.finditer(sentence) if join[1]]
    ends = [member.end for member in members]
    sorts, others = set(), []
    for before, after in zip([None, *joins], [*joins, None], strict=True):
        start, end = before.end() if before else 0, after.start() if after else len(sentence)
        part = sentence[start:end][:_LONGEST_PART]
        following = sentence[end : end + 20]
        figure = _FIGURE.search(part) or _FIGURE.match(re.sub(r"^[,:] +", "", following))
        sort = figure and figure.groups()
        at = bisect_left(ends, start + 1)
        if at < len(members) and members[at].start < end:
            sorts.add(sort)
        elif not following.startswith(":") or (sort and not _FIGURE.search(part)):
            others.append((start, part, sort, before[1] if before else "", following))
    stems = topic_of(asked.question).stems
    codes = {_code_form(each.name) for each in members if re.fullmatch(r"\d+[A-Z]", each.name)}
    for start, part, sort, join, following in others:
        words = re.split(r"[($€£]|(?<!\w)\d", _LEAD.sub("", part, count=1))[0].strip()
        is_code = _code_form(next(iter(part.split()), "").rstrip(".")) in codes
        if is_code or (re.fullmatch("[A-Z]", words) and following.startswith((",", "and"))):
            yield start
        elif stems.issuperset(content(words)) or _REMARK.match(f"{words} 0"):
            continue
        elif asked.detail.ordered and re.search(r"\b(?:at|to|is|was) [A-Z][a-z]+\.?$", words):
            yield start
        elif words.split()[0].lower() in FUNCTION_WORDS - {"do", "not", "no", "too"}:
            continue
        else:
            is_first = not start and (
                re.match(r",? *followed by|[>→]", following)
                or (sort and sort in sorts and re.match(r",? *then", following))
                or (not sort and _opens_series(sentence, part, members))
            )
            is_last = join == "and" and (
                _closes_series(sentence, start, members)
                or (
                    _PLURAL_SUBJECT.match(part) and len(sentence[:start].removesuffix("and").rstrip()) in ends
                )
            )
            is_next = join in ("then", "followed by", ">", "→") or _PLACE.search(part)
            is_placed = asked.detail.ordered and _TAKES_PLACE.match(part)
            if (
                is_first
                or is_last
                or is_placed
                or (len(words.split()) <= 5 and (is_next or (sort and sort in sorts)))
            ):
                yield start


def _code_form(word: str) -> str:
    return re.sub(r"\d+", "0", re.sub("[A-Z]", "A", word))


def _opens_series(sentence: str, part: str, members: list[Candidate]) -> bool:
    """Whether a comma alone parts a sentence's first words from a series, as in "Order plum jam, Tea and Oil"."""
    if len(members) < 2 or _INTRODUCTION.match(part):
        return False
    link = sentence[members[0].end : members[1].start].strip()
    return sentence[len(part) : members[0].start].strip() == "," and link in (",", "and", ", and")


def _closes_series(sentence: str, start: int, members: list[Candidate]) -> bool:
    """Whether the "and" before an offset ends a series that has only commas, as in "Tea, Oil and jam sold out"."""
    at = bisect_left(members, start, key=lambda member: member.end)
    if at < 2:
        return False
    earlier, last = members[at - 2 : at]
    return (
        sentence[earlier.end : last.start].strip() == "," and sentence[last.end : start].strip(", ") == "and"
    )
