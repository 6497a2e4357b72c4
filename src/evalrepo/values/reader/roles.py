"""Give each mention its role in the answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from evalrepo.values.reader import cues
from evalrepo.values.reader.agreement import agree, alike
from evalrepo.values.reader.clauses import Clause
from evalrepo.values.reader.cues import Cue
from evalrepo.values.reader.question import Question
from evalrepo.values.reader.wording import Gist, gist, stem
from evalrepo.values.types import Number

# `background` is never the answer, and an `aside` only when nothing better is said.
Role = Literal["background", "aside", "statement", "conclusion", "answer"]

_YEAR = re.compile(r"\(?(?:19|20)\d\d\)?")
_NOT_A_COUNT = cues.words("data information access table tables record records figure figures way longer")
_MOVES = ("rises", "falls", "varies")
_DASHES = (["-"], ["–"], ["−"], ["—"])


@dataclass(slots=True)
class Candidate:
    clause: Clause
    value: Number | date | None
    about: Gist
    cue: Cue | None
    next_cue: Cue | None
    role: Role = "statement"
    hedged: bool = False  # a bound, an end of a range, or one of two offers
    corrects: bool = False  # it takes back what was said before
    partner: "Candidate | None" = None  # the other end of the range, or the other offer


def candidates(clauses: Iterable[Clause], question: Question) -> list[Candidate]:
    found: list[Candidate] = []
    first: Candidate | None = None  # of the sentence
    for clause in clauses:
        candidate = _describe(clause, question)
        if first is None or clause.link is None:
            first = candidate
        elif candidate.cue in ("results", "reaches") and not candidate.about.subject:
            # In `margin = 40 / 200 = 20%` and `sales rose 5% to 420`, the subject comes first.
            candidate.about.subject = set(first.about.subject)
            if candidate.cue == "results":
                candidate.about.periods = candidate.about.periods or first.about.periods
        if _is_no_quantity(candidate, question):
            continue
        candidate.role = _role(candidate, question)
        candidate.value = _signed(candidate, question)
        if found and found[-1].clause.sentence == clause.sentence:
            _relate(found[-1], candidate)
        found.append(candidate)
    return found


def _describe(clause: Clause, question: Question) -> Candidate:
    cue = _cue_before(clause.lead)
    if cue == "operates" and clause.link is None and clause.lead[-1] in "-–":
        cue = "states"  # `Revenue - 420`
    next_words = clause.next_words
    next_cue = next(
        (cues.AFTER[phrase] for size in (3, 2, 1) if (phrase := " ".join(next_words[:size])) in cues.AFTER),
        None,
    )
    if next_cue == "rises" and next_words[:2] == ["up", "from"]:
        next_cue = None
    if next_cue == "falls" and next_words[:2] == ["down", "from"]:
        next_cue = None
    about = gist(clause.before, question.notation)
    after = gist(clause.after, question.notation)
    about.subject |= after.subject
    about.periods |= after.periods
    corrects = not cues.CORRECTS.isdisjoint([*clause.earlier[:3], *clause.before[:3]])
    return Candidate(clause, clause.mention.value, about, cue, next_cue, corrects=corrects)


def _cue_before(lead: list[str]) -> Cue | None:
    words = [word for word in lead[-7:] if word not in cues.FILLERS and word not in cues.MINUS]
    for size in (3, 2, 1):
        if cue := cues.BEFORE.get(" ".join(words[-size:])):
            return "states" if cue == "bounds" and not cues.SOFTENERS.isdisjoint(lead[-3:]) else cue
    return None


def _is_no_quantity(candidate: Candidate, question: Question) -> bool:
    """Years, names such as `page 4`, and words such as `one` and `no` that count nothing here."""
    clause, cue = candidate.clause, candidate.cue
    if question.kind == "date":
        return False
    alone = not clause.next_words or not clause.next_words[0][0].isalnum()
    stated = cue in ("states", "answers", "results") or (not clause.lead and alone)
    if clause.mention.in_words:
        word = clause.text.lower()
        counts = bool(question.relevance({stem(each) for each in clause.after[:3]}))
        if word in ("no", "any"):
            denied = word == "no" or any(each.endswith(("n't", "not")) for each in clause.before[-4:])
            return not (denied and counts and _NOT_A_COUNT.isdisjoint(clause.after[:4]))
        if word in ("one", "none", "nothing", "nobody", "nil"):
            return clause.before[-1:] == ["no"] or not (counts or (stated and alone))
    if _YEAR.fullmatch(clause.text) and question.kind != "year":
        if clause.next_words[:1] == [":"] or clause.lead[-1:] in (["of"], ["("]) and "total" not in clause.lead:
            return True
        counts = question.kind == "count" and bool(question.relevance(set(map(stem, clause.after[:2]))))
        dated = cue == "dates" or clause.text in question.figures or _follows_a_month(clause, question)
        return not (stated or (counts and not dated))
    if cue == "names" and clause.text.isdigit():
        counts = clause.lead[-1] in ("week", "day", "quarter") and clause.lead[-2:-1] in (["last"], ["this"])
        return not counts and question.words.isdisjoint(("which", "id"))
    # A name such as `3M`, which the question has too.
    return clause.text[-1].isupper() and clause.text[0].isdigit() and clause.text.lower() in question.words


def _follows_a_month(clause: Clause, question: Question) -> bool:
    return bool(gist(clause.lead[-1:], question.notation).periods)


def _role(candidate: Candidate, question: Question) -> Role:
    clause, cue, next_cue = candidate.clause, candidate.cue, candidate.next_cue
    if question.kind == "date":
        return _role_of_date(candidate)
    if cue == "denies" or "operates" in (cue, next_cue) or _supposes(clause):
        return "background"
    if next_cue == "lasts" and not question.duration and cue not in ("states", "answers", "results"):
        return "background"
    if question.excludes(candidate.about.periods):
        # `As of 3 February` may only say when the data was read.
        return "aside" if " as of " in f" {' '.join(clause.before)} " else "background"
    if "compares" in (cue, next_cue) and question.words.isdisjoint(clause.next_words[:1] if next_cue else ()):
        on_topic = candidate.about.periods & question.periods or question.relevance(candidate.about.subject)
        return "aside" if on_topic else "background"
    candidate.hedged = "bounds" in (cue, next_cue)
    moves = cue in _MOVES or next_cue in _MOVES or (clause.lead[-1:] == ["by"] and cue == "dates")
    if moves and not question.change and not question.downward:
        candidate.hedged = True
        return "aside"
    if _is_aside(candidate, question):
        return "aside"
    if cue == "answers":
        return "answer"
    if moves or cue == "results" or not cues.CONCLUDES.isdisjoint(clause.before):
        return "conclusion"
    return "statement"


def _role_of_date(candidate: Candidate) -> Role:
    clause = candidate.clause
    if candidate.cue == "denies" or _supposes(clause):
        return "background"
    if clause.in_brackets or clause.lead[-2:] == ["as", "of"]:
        return "aside"
    candidate.hedged = clause.lead[-1:] in (["before"], ["after"])
    return "answer" if candidate.cue == "answers" else "statement"


def _supposes(clause: Clause) -> bool:
    """`If sales were 100` supposes; in `If you mean net sales, they were 100` the supposing is over."""
    before = clause.before
    if "example" in before or "suppose" in before:
        return True
    return "if" in before and "," not in before[before.index("if") :]


def _is_aside(candidate: Candidate, question: Question) -> bool:
    clause, cue = candidate.clause, candidate.cue
    if clause.in_brackets or (clause.mention.bracketed and not _is_accounting(candidate)):
        return True
    if cue == "spreads" or (cue == "reaches" and question.change):
        return True
    if clause.lead[-1:] == ["of"] and (len(clause.lead) == 1 or clause.lead[-2] in (",", "out")):
        return True  # `36 of 800`, `Of 800 accounts`
    if candidate.next_cue == "rate" and question.words.isdisjoint(("per", "average", "each", "mean", "price")):
        return True
    if any(word in cues.EARLIER for word in (*clause.before, *clause.after)):
        return question.words.isdisjoint(cues.EARLIER.intersection([*clause.before, *clause.after]))
    echoes = clause.text.strip("$€£% ") in question.figures
    return echoes and cue not in ("states", "answers", "results")


def _is_accounting(candidate: Candidate) -> bool:
    """`was (420)` is negative; `customers (420)` is not."""
    return candidate.cue in ("states", "answers", "results", "loses") or (
        not candidate.clause.lead and candidate.clause.link is None
    )


def _signed(candidate: Candidate, question: Question) -> Number | date | None:
    """Put into the number a sign that was said in words, or in brackets."""
    number, clause = candidate.value, candidate.clause
    if not isinstance(number, Number) or number.amount <= 0:
        return number
    said = {candidate.cue, candidate.next_cue}
    if clause.lead[-1:] == ["by"]:
        said.update(cues.BEFORE.get(word) for word in clause.before[-6:] if word in cues.CHANGE)
    if clause.lead[-1:] == ["negative"] or (clause.lead[-1:] == ["minus"] and clause.link is None):
        negative = True
    elif clause.mention.bracketed and _is_accounting(candidate):
        negative = True
    elif question.downward:
        negative = "rises" in said and question.change
    else:
        loses = "loses" in said or ("loss" in clause.before and question.words.isdisjoint(("loss", "losses")))
        negative = "falls" in said or (loses and (question.kind != "count" or question.change))
    return replace(number, amount=number.amount.copy_negate()) if negative else number


def _relate(left: Candidate, right: Candidate) -> None:
    """Two values in one sentence may be a range, a choice or a subtraction."""
    link = [word for word in right.clause.lead if word not in cues.FILLERS]
    ranged = not cues.RANGES.isdisjoint(left.clause.before[-4:])
    moved = left.clause.lead[-1:] == ["from"] or left.cue in _MOVES
    subtracts = link in (["minus"], ["less"]) or (link in _DASHES and right.clause.next_words[:1] in _WORKING)
    if subtracts:
        left.role = right.role = "background"
    elif (
        (link in _DASHES and _could_be_a_range(left, right))
        or (link == ["to"] and (ranged or not moved or isinstance(left.value, date)))
        or (link == ["and"] and ranged)
    ):
        if left.role != "aside" and (left.role != "background" or left.cue == "compares"):
            left.role = "statement"
        right.role = left.role
        _hedge(left, right)
    elif link in _DASHES:
        right.role = "aside"
    elif not cues.OFFERS.isdisjoint(link) and right.role != "background" and right.next_cue != "rate":
        if alike(left.value, right.value) and not agree(left.value, right.value):
            _hedge(left, right)


_WORKING = (["="], [")"], ["-"], ["+"], ["≈"])


def _could_be_a_range(left: Candidate, right: Candidate) -> bool:
    """`40-50%` and `$40-50` are; `$420 - 5% up` is a remark."""
    if isinstance(left.value, Number) and isinstance(right.value, Number):
        return not (left.value.currency and right.value.percent)
    return True


def _hedge(left: Candidate, right: Candidate) -> None:
    left.hedged = right.hedged = True
    left.partner, right.partner = right, left
