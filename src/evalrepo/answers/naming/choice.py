"""Choose the name that an answer commits to, from what it marks, claims and ranks."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from evalrepo.answers.answer import Answer
from evalrepo.answers.markdown import Code, Heading, ListItem, TableBlock, Text
from evalrepo.answers.names import name_words
from evalrepo.answers.naming.candidates import Candidate, candidates, resolve, spelling
from evalrepo.answers.naming.claims import Claim, claims, visible
from evalrepo.answers.naming.question import EXTREME, Extreme, stems, understand
from evalrepo.answers.naming.rankings import Cell, Ranking, first_figure, leaders
from evalrepo.answers.refusal import declines
from evalrepo.answers.tables.written import written_tables
from evalrepo.answers.values import NOTHING, Asked, Reading

_LABEL = re.compile(
    r"(?:(?:^|(?<=[.!?] ))[^\w\n]{0,8}(?:(?:the|my|final|short|correct) ){0,2}answer[*_ ]{0,4}(?::|is\b:?|$)"
    r"|\\boxed\{|\(short version\):)[\s*_]{0,20}(?P<words>[^\n}]{1,400})",
    re.IGNORECASE | re.MULTILINE,
)
_ITEM = re.compile(
    r"[^\w\n]{0,8}(?P<name>[^\n]{1,120}?)\s{0,4}(?:[:(—|]|\s[-–]\s|,\s|\s(?:with|at)\s|\s(?=[$€£])|$)"
)
_TOLD_IN_LOWER_CASE = re.compile(r" (?:is|was) (?!(?:in|at|by|not|clear\w*)\b)[a-z][a-z -]{1,40}[,(]")
_LIES_WITHIN = re.compile(
    r",?(?: and(?: is)? (?:located|situated|lies))? (?:in|on|within) (?:the )?(?:(?:[a-z]+ ){1,2}of (?:the )?)?"
)
_MOST_EQUALS = 5
_REACH = 200
_MOST_BLOCKS = 300  # an answer is given long before that, and this bounds the time
_MOST_TABLES = 20


class Each(tuple[str, ...]):
    """Names of which each is given as an answer in itself, as the members of a duo are."""


class Choice(NamedTuple):
    reading: Reading
    is_marked: bool = False


def reading_of(names: Sequence[Candidate]) -> Reading:
    """The reading of names that are given as the answer. Its value is a tuple of them."""
    if not names:
        return NOTHING
    if any(name.kind == "near" for name in names):
        return _unsure(names)
    return Reading(
        "value", tuple(dict.fromkeys(name.name for name in names)), (names[0].start, names[-1].end)
    )


@lru_cache(maxsize=1)  # two rungs ask in turn
def choose(answer: Answer, asked: Asked) -> Choice:
    if labelled := _labelled(answer.text, asked):
        return Choice(labelled, is_marked=True)
    if record := _record(answer.text):
        return Choice(reading_of(leaders(record, asked)), is_marked=True)
    parts = [*_parts(answer, asked), *_tables(answer)]
    said = [part for part in parts if isinstance(part, Claim)]
    rankings = [part for part in parts if isinstance(part, Ranking) and part.rows]
    if asked.detail:  # the names are all known, so any other is of another kind, unless it is put first
        said = [
            each
            for each in said
            if (each.fits and each.names[0].role != "opening")
            or _could_answer(each)
            or _opens_the_answer(each)
        ]
    if understand(asked.question).extreme:
        # After the rows come remarks on each of them.
        rows_at = min((ranking.rows[0][0].start for ranking in rankings), default=len(answer.text))
        said = [each for each in said if each.sentence < rows_at or each.is_extreme or not each.is_subject]
        claim = _extreme_claim(said, asked, has_ranking=bool(rankings))
    elif not rankings and (equals := _equals(said, answer.text, asked)):
        return Choice(equals)
    else:
        claim = _fact_claim(said)
    ranked = next(filter(None, (leaders(ranking, asked) for ranking in rankings)), None)
    if ranked and claim and claim.fits and claim.names[0].name != ranked[0].name:
        later = [each for each in said if each.sentence > claim.sentence and each.is_bold and each.is_extreme]
        if not claim.is_bold and any(each.names[0].name == ranked[0].name for each in later):
            return Choice(_unsure([claim.names[0], *ranked]))  # the rows and the conclusion overrule it
    if ranked and not (claim and claim.fits):
        # Rows that come after a sentence about another name may only be the rest of the field.
        rivals = [
            each.names[0]
            for each in said
            if (each.is_extreme or each.is_bold or each is claim)
            and (
                each.sentence < ranked[0].start
                or (each is claim and (each.overlap or each.is_open))
                or (claim is None and each.fits)
            )
            and each.names[0].name != ranked[0].name
            and (each.names[0].role == "answer" or (each.is_extreme and each.names[0].role != "opening"))
        ]
        return Choice(_unsure(rivals + ranked) if rivals else reading_of(ranked), is_marked=True)
    if claim is None or _is_afterthought(claim, answer.text, asked):
        reading = _unsure([each.names[0] for each in said])
    else:
        reading = _read_claim(claim, said, asked)
    if reading.outcome != "value" and not _knows_any(said) and declines(answer.text):
        return Choice(Reading("refusal"))
    return Choice(reading, is_marked=bool(claim and claim.is_bold))


def _record(text: str) -> Ranking | None:
    """An answer that is one JSON object of plain values, as a table of one row."""
    body = text.strip().strip("`").removeprefix("json").lstrip()
    try:
        fields = json.loads(body) if body.startswith("{") else {}
    except (ValueError, RecursionError):
        return None
    plain = {key: value for key, value in fields.items() if not isinstance(value, dict | list)}
    if any(EXTREME.search(key.replace("_", " ")) and isinstance(plain[key], str) for key in plain):
        fields = plain  # beside a field such as `top_region`, nested ones hold only detail
    if not fields or fields != plain:
        return None
    values = list(map(str, fields.values()))[:_MOST_BLOCKS]
    return Ranking(list(fields)[:_MOST_BLOCKS], [[Cell(value, max(0, text.find(value))) for value in values]])


def _is_afterthought(claim: Claim, text: str, asked: Asked) -> bool:
    """Whether the answer may have been given, or declined, in words that do not look like a name."""
    opening = text[claim.sentence : claim.names[0].start][-_REACH:]
    if (told := _TOLD_IN_LOWER_CASE.search(opening)) and EXTREME.search(opening[: told.start()].lower()):
        return True
    if claim.is_qualified and not (claim.fits or claim.is_bold):
        rest = text[claim.names[0].end + len(claim.rest) :][:_REACH].split(". ")[0]
        if EXTREME.search(rest):
            return True
    if claim.fits or claim.is_bold or (claim.is_open and asked.detail):
        return False
    if not (claim.is_extreme or claim.overlap) and declines(text):
        return True
    question = understand(asked.question)
    if not question.extreme or question.place > 1 or claim.turns:
        return False
    earlier = text[: claim.sentence if claim.is_extreme else claim.names[0].start].lower()
    has_figure = not claim.is_extreme and re.search(r"[$€£]\d|\d%", text[: claim.sentence])
    extremes = map(Extreme.of, EXTREME.finditer(re.sub(r"(?:not|n['’]t) the \w+", "", earlier)))
    return bool(has_figure) or any(
        not (claim.is_open and each.opposes(question.extreme)) for each in extremes
    )


def _labelled(text: str, asked: Asked) -> Reading | None:
    """What follows the last "Answer:"."""
    found = list(_LABEL.finditer(text)) if re.search("nswer|NSWER|boxed|short v", text) else []
    if not found:
        return None
    start, end = found[-1].span("words")
    words = found[-1]["words"].rstrip(" *_.")
    name = resolve(words, asked)
    if name.kind == "known" and spelling(name.name) == spelling(words):
        return reading_of([name._replace(start=start, end=start + len(words))])
    said = list(claims(text, Text(start, end, words), asked))
    if (
        not said
        and ":" in text[found[-1].start() : start]
        and re.fullmatch(r"[a-z]+(?:[ -][a-z]+){0,3}", words)
    ):
        return _unsure([name])  # it may be a name in lower case, which no earlier sentence overrules
    if not said or said[0].names[0].start > start + 5:
        return None  # a whole sentence, which is read with the others
    claim = said[0]
    if claim.is_hedged:
        return _ambiguous(claim)
    return reading_of(claim.joined)


def _parts(answer: Answer, asked: Asked) -> Iterator[Claim | Ranking]:
    """The answer's claims and its lists of names, in order."""
    lead_in = ""
    for is_list, run in groupby(answer.blocks[:_MOST_BLOCKS], key=lambda block: isinstance(block, ListItem)):
        blocks = list(run)
        items = [block for block in blocks if isinstance(block, ListItem) and block.depth == 0]
        if is_list and (rows := _rows(answer.text, [item.text for item in items], asked)):
            yield Ranking(("", ""), rows, lead_in, is_numbered=items[0].number is not None)
            # An item may also say in words that it is the extreme.
            yield from (each for item in items for each in claims(answer.text, item.text, asked) if each.fits)
            lead_in = ""
            continue
        for block in blocks:
            if isinstance(block, TableBlock):
                yield from _bold_row(answer.text, block, asked)
            if isinstance(block, TableBlock | Code):
                lead_in = ""
                continue
            plain = block.text.plain
            if ranking := _lines(answer.text, block.text, lead_in, asked):
                yield ranking
            said = list(claims(answer.text, block.text, asked, lead_in if len(plain) < 120 else ""))
            is_title = isinstance(block, Heading) or (not lead_in and _is_bold_title(block.text, answer))
            if is_title:  # every word of a title may have a capital
                counts = asked.detail or EXTREME.search(plain.lower())
                said = [each for each in said if (counts and _knows_any([each])) or ":" in plain]
            yield from said
            announces = is_title or plain.endswith(":")
            lead_in = plain.rsplit(". ", 1)[-1][-200:] if announces and not said else ""


def _is_bold_title(text: Text, answer: Answer) -> bool:
    """Whether a line that is all in bold only heads what follows, as "**Other regions**" does."""
    is_bold = any(end - start >= len(text.plain) for start, end in text.bold)
    return (
        is_bold
        and text.end < len(answer.text.rstrip())
        and bool(re.search(r"^Other| [a-z]+ [a-z]+", text.plain))
        and not (text.plain.endswith((".", "!")) or EXTREME.search(text.plain.lower()))
    )


def _tables(answer: Answer) -> Iterator[Ranking]:
    for table, (start, end), caption in islice(written_tables(answer), _MOST_TABLES):
        rows = []
        for row in table.rows[:_MOST_BLOCKS]:
            cells = []
            for words in row:
                start = max(start, answer.text.find(words or "", start, end))
                cells.append(Cell(words or "", start))
            rows.append(cells)
        yield Ranking(table.columns, rows, caption)


def _bold_row(source: str, table: TableBlock, asked: Asked) -> Iterator[Claim]:
    """The claim that a table makes by setting one row's name in bold."""
    rows = [row for row in table.rows if row and row[0].bold and not row[0].plain.lower().startswith("total")]
    if len(rows) == 1:
        yield from claims(source, rows[0][0], asked)


def _lines(source: str, paragraph: Text, lead_in: str, asked: Asked) -> Ranking | None:
    """A paragraph with a name and a figure on each line, as a ranking."""
    words = visible(source, paragraph)
    lines = [
        Text(paragraph.start + line.start(), paragraph.start + line.end(), line[0])
        for line in re.finditer(".+", words)
    ]
    if lines and lines[0].plain.rstrip().endswith(":"):
        lead_in = lines.pop(0).plain
    if not all(re.search(r"[:(–—-] *[$€£]?\d", line.plain) for line in lines):
        return None
    rows = _rows(" " * paragraph.start + words, lines, asked) if len(lines) > 1 else None
    return Ranking(("", ""), rows, lead_in) if rows else None


def _rows(source: str, items: list[Text], asked: Asked) -> list[list[Cell]] | None:
    """Several items as rows of a name and the rest, if each starts with a name."""
    rows = []
    for item in items[:_MOST_BLOCKS]:
        words = visible(source, item)
        found = _ITEM.match(words)
        names = candidates(found["name"], asked) if found else []
        if not found or not names:
            return None
        label, name = found["name"], found["name"][names[0].start : names[0].end]
        if len(label.split()) > len(name.split()) + 1 or EXTREME.search(label.replace(name, "").lower()):
            return None
        rows.append([Cell(label, item.start + found.start("name")), Cell(words[found.end("name") :])])
    return rows if len(rows) > 1 else None


def _could_answer(claim: Claim) -> bool:
    return any(name.role == "answer" for name in claim.names)


def _opens_the_answer(claim: Claim) -> bool:
    return claim.sentence == 0 and claim.is_subject and claim.names[0].role != "opening"


def _knows_any(said: list[Claim]) -> bool:
    return any(name.kind == "known" for claim in said for name in claim.names)


def _same(one: Claim, other: Claim) -> bool:
    """Whether two claims are about one name, which the other may shorten."""
    name, another = spelling(one.names[0].name), spelling(other.names[0].name)
    return name == another or set(name_words(other.names[0].name)) < set(name_words(one.names[0].name))


def _fit(claim: Claim) -> int:
    """How well a claim answers a question that asks for an extreme."""
    merits = 2 * claim.fits + claim.is_extreme + claim.is_bold + claim.turns + min(claim.overlap, 3)
    return merits - 2 * claim.concedes - 2 * claim.is_other_time


def _extreme_claim(said: list[Claim], asked: Asked, *, has_ranking: bool) -> Claim | None:
    """The claim that says which name is the extreme. The first such is the answer, unless another fits better."""
    said = [each for each in said if each.is_extreme or each.names[0].role != "opening"]
    strong = [
        each for each in said if each.is_extreme or each.is_bold or (each.turns and each is not said[0])
    ]
    if not strong:
        return None if has_ranking or not said else _lone_claim(said, asked)
    if singled_out := _singled_out(said, asked):
        return singled_out
    lead = strong[0]
    if not lead.fits and (_could_answer(said[0]) or said[0].sentence == 0):
        lead = said[0]
    # "A has the most traffic, but ..." goes on to the answer, perhaps in words that do not look like a name.
    if all(_same(lead, each) for each in strong) and all(
        each.is_qualified and each.is_extreme and (each.is_other_time or not (each.is_open or each.overlap))
        for each in strong
    ):
        return None
    best = max(_fit(each) for each in said if _same(lead, each))
    rival = max((each for each in strong if not _same(lead, each)), key=_fit, default=None)
    if rival and rival.is_extreme and _fit(rival) <= best and lead not in strong and not lead.overlap:
        return None
    if rival is None or _fit(rival) < best:
        return lead if lead.fits or lead.is_bold or lead.overlap or not has_ranking else None
    if _fit(rival) > best:
        gives_way = (
            not lead.fits
            or rival.turns
            or lead.concedes
            or (lead.is_other_time and rival.overlap > lead.overlap)
        )
        overrules = rival.fits or (rival.turns and (rival.is_open or rival.overlap or not lead.is_bold))
        return rival if gives_way and overrules and not rival.is_qualified else None
    # A report's first sentence answers, and its later ones name the leaders of parts.
    is_later = rival.sentence != lead.sentence and not rival.turns and not lead.is_other_time
    if rival.is_open and not lead.fits and not lead.is_bold:
        return None
    return lead if is_later and lead.is_extreme and (not rival.fits or (lead.fits and lead.overlap)) else None


def _singled_out(said: list[Claim], asked: Asked) -> Claim | None:
    """The only name with a superlative that may be the one asked for, where the others merely fill the field."""
    able = [each for each in said if each.is_open and not each.concedes and not each.is_other_time]
    # "A is the most watched, but ..." sets its own name aside, for one that has the question's words.
    if any(each.is_bold and not each.is_qualified for each in able):
        able = [each for each in able if each.is_bold or not each.is_qualified]
    elif any(each.overlap for each in able):
        able = [each for each in able if each.overlap or not each.is_qualified]
    if not able or not all(_same(able[0], each) for each in able):
        return None
    claim = able[0]
    others = [each for each in said if not _same(claim, each)]
    earlier = [each for each in others if each.names[0].start < claim.names[0].start]
    if (claim.is_qualified and earlier) or any(each.is_bold and not each.is_extreme for each in earlier):
        return None
    if claim.fits:
        return claim if earlier and earlier[0].is_qualified else None
    if (
        any(each.overlap > claim.overlap and each.is_extreme and not each.concedes for each in others)
        and not claim.is_bold
    ):
        return None
    if any(each.turns and each.is_extreme for each in others):
        return None
    # One name before it may be the answer, and then this is a remark. Figures may show it to be the other end.
    is_lead = len(earlier) == len(earlier[0].names) == 1 if earlier else False
    if is_lead and not (earlier[0].concedes or earlier[0].is_qualified):
        return None
    margins = _margins(claim, [each for each in others if not each.is_extreme], asked)
    return None if any(margin is not None and margin <= 0 for margin in margins) else claim


def _margins(claim: Claim, others: list[Claim], asked: Asked) -> list[float | None]:
    """By how much a claim's figure beats each of the others, where there are figures and size decides."""
    question = understand(asked.question)
    own, *theirs = (first_figure(each.rest, asked.locale) for each in (claim, *others))
    if own is None or not question.extreme or question.extreme.scale != "size" or question.place > 1:
        return [None for _ in others]
    return [None if figure is None else question.extreme.way * (own - figure) for figure in theirs]


def _lone_claim(said: list[Claim], asked: Asked) -> Claim | None:
    """With no word for an extreme, only a first name that has no equal after it is an answer."""
    first = said[0]
    if first.concedes:  # "..., while B has 40" is set against an answer that was not understood
        return None
    others = [each for each in said if not _same(first, each)]
    margins = [margin for margin in _margins(first, others, asked) if margin is not None]
    if len(margins) == len(others) > 0 and all(each.overlap <= first.overlap for each in others):
        return first if min(margins) > 0 and not first.is_other_time else None
    has_equal = any(
        each.overlap > first.overlap
        or ((_could_answer(each) or each.is_subject) and each.overlap == first.overlap)
        for each in others
    )
    is_listed = any(
        each.sentence == first.sentence and (_could_answer(each) or each.is_subject) for each in others
    )
    return None if has_equal or is_listed or first.is_other_time else first


def _equals(said: list[Claim], text: str, asked: Asked) -> Reading | None:
    """The first sentence's short list of names, or its places within one another, where each may be right."""
    question, able = understand(asked.question), [each for each in said if _could_answer(each)]
    if asked.detail or not able or able[0].sentence or any(each.is_hedged for each in able):
        return None
    opening = [name for each in able if not each.sentence for name in each.names if name.role == "answer"]
    names = sorted(opening, key=lambda name: name.start)
    is_list = question.allows_several and set(names) <= set(able[0].joined)
    is_nested = question.wants_place and all(
        _LIES_WITHIN.fullmatch(text, inner.end, outer.start) for inner, outer in pairwise(names)
    )
    if not (is_list or is_nested) or not 1 < len(names) <= _MOST_EQUALS:
        return None
    shared = stems(text[: names[-1].end + len(able[0].rest)]) & question.measure
    if question.wants_person and not (able[0].is_agent or stems(question.text.split()[1]) <= shared):
        return None  # they did something else
    restated = len(shared)
    later = [each for each in able if each.sentence and not each.adds]
    if restated < (2 / 3 if is_list else 1 / 2) * len(question.measure) or any(
        each.turns or each.overlap >= restated for each in later
    ):
        return None
    if not any(name.kind == "known" for name in names):
        return _unsure(names)
    return Reading("value", Each(name.name for name in names), (names[0].start, names[-1].end))


def _fact_claim(said: list[Claim]) -> Claim | None:
    """The claim that answers a question of fact: the first that could, unless another fits better."""
    able = [each for each in said if _could_answer(each) and not each.concedes]
    if not able:
        return said[0] if said and all(_same(said[0], each) for each in said) else None
    first = able[0]
    if first.sentence == 0 and first.overlap > 1:
        able = [each for each in able if not (each.sentence and each.adds)]
    if len(first.joined) > 1:  # it may go on to pick one of those that it lists
        first = next(
            (each for each in able if len(each.joined) == 1 and each.overlap >= first.overlap), first
        )
    agent = next((each for each in able if each.is_agent), first)
    if (agent.refers_back or agent.sentence == first.sentence) and not (first.is_subject and first.overlap):
        first = agent  # "The father, Hal, is played by Tom Vey"
    for other in able:
        if _same(first, other) or (
            first.is_agent and not other.is_agent and other.names[0].start < first.names[0].start
        ):
            continue
        fits_better = other.overlap > first.overlap
        is_beside = other.sentence == first.sentence
        if fits_better and (other.turns or (not first.overlap and not first.refers_back and is_beside)):
            return other
        is_equal = is_beside and other.overlap == first.overlap and other.is_agent >= first.is_agent
        if (
            (fits_better and not first.refers_back)
            or is_equal
            or (other.turns and other.overlap >= first.overlap)
        ):
            return None
    return first


def _read_claim(claim: Claim, said: list[Claim], asked: Asked) -> Reading:
    if claim.is_hedged:
        return _ambiguous(claim)
    first = claim.names[0]
    if any(name.kind == "known" for name in claim.joined):
        return reading_of(claim.joined)
    # A name that is not known may be the right one in other words, so it takes more to call it wrong.
    others = [
        name
        for each in said
        for name in each.names
        if name != first and (name.kind != "found" or each.sentence == claim.sentence)
    ]
    in_doubt = (
        others
        or asked.detail
        or not (claim.is_extreme or claim is said[0])
        or (first.role != "answer" and not claim.fits)
    )
    return _unsure([first, *others]) if in_doubt else reading_of([first])


def _unsure(names: Sequence[Candidate]) -> Reading:
    return Reading("unsure", rivals=tuple(dict.fromkeys(name.name for name in names))) if names else NOTHING


def _ambiguous(claim: Claim) -> Reading:
    reading = _unsure(claim.joined)
    return Reading("ambiguous", rivals=reading.rivals) if len(claim.joined) > 1 else reading
