"""Find the value that an answer commits to, without seeing the expected one.

    markup            Markdown, LaTeX and code become plain prose
    numbers, dates    every mention of a value in that prose
    headings          the scale that a label or a column declares for it
    clauses           the words that belong to each mention
    quantities        which of them measure something, unlike a year or a page number
    roles, signs      what each one does there: answer, comparison, working, a fall
    choose            the one that answers the question, if one stands out

`question` says what is asked for, `cues` holds the English wording, `languages` its equivalents,
and `refusal` the ways to decline.
"""

import re
from itertools import islice

from evalrepo import limits
from evalrepo.answers.exact import bounded
from evalrepo.answers.locales import notation
from evalrepo.answers.reader import cues
from evalrepo.answers.reader.markup import Prose, to_prose, with_heading
from evalrepo.answers.reader.mention import Mention, find_dates
from evalrepo.answers.reader.numbers import find_numbers
from evalrepo.answers.reader.question import Question, understand
from evalrepo.answers.reader.roles import Candidate, Role, agree, candidates, digits, quantities
from evalrepo.answers.reader.wording import gist, stem, tokens
from evalrepo.answers.refusal import refusals
from evalrepo.answers.values import SCALE_PLACES, Asked, Number, Reading, same_currency

_ROLE_POINTS: dict[Role, int] = {"aside": -6, "statement": 0, "conclusion": 2, "answer": 8}
_ON_SUBJECT = 5
_NEAR_SUBJECT = 2
_WRONG_KIND = -8
_UNLIKELY_KIND = -3
_RIVALS_SHOWN = 5


def choose(found: list[Candidate], refusals: list[str], question: Question, prose: Prose) -> Reading:
    standing = _after_corrections([each for each in found if _may_answer(each, question)], question)
    if not standing:
        return Reading("refusal" if refusals else "none")
    leaders = standing if len(standing) == 1 else _leaders(standing, question)
    best = max(reversed(leaders), key=_precision)
    if refusals and not _outweighs(best, refusals, question):
        return Reading("refusal")
    places = SCALE_PLACES[question.asked.scale]
    if best.value is None or any(
        each.hedged or (each is not best and not agree(each.value, best.value, places)) for each in leaders
    ):
        rivals = [rival.clause for each in leaders for rival in (each, each.partner) if rival]
        words = (clause.text[:80] for clause in sorted(rivals, key=lambda clause: clause.mention.start))
        return Reading("ambiguous", rivals=tuple(dict.fromkeys(words))[:_RIVALS_SHOWN])
    best = _unrounded(best, standing)
    return Reading("value", best.value, prose.span(best.clause.mention.start, best.clause.mention.end))


def _unrounded(best: Candidate, standing: list[Candidate]) -> Candidate:
    """In `$9.3K ($9,310)` the headline is short for the figure that follows it."""
    following = next(
        (each for each in standing if each.clause.mention.start > best.clause.mention.start), best
    )
    shortened = isinstance(best.value, Number) and best.value.scaled and not following.hedged
    exact = agree(best.value, following.value) and _precision(following) > _precision(best)
    return following if shortened and exact else best


def _may_answer(candidate: Candidate, question: Question) -> bool:
    if candidate.role == "aside":
        return _kind_points(candidate, question) > _WRONG_KIND
    return candidate.role != "background"


def _after_corrections(standing: list[Candidate], question: Question) -> list[Candidate]:
    for index in range(len(standing) - 1, 0, -1):
        if standing[index].corrects and _kind_points(standing[index], question) >= _UNLIKELY_KIND:
            return standing[index:]
    return standing


def _leaders(standing: list[Candidate], question: Question) -> list[Candidate]:
    """Those with the most points. More than one is a tie."""
    fitting = [each for each in standing if _kind_points(each, question) > _WRONG_KIND] or standing
    most = max(question.relevance(each.about.subject) for each in fitting)
    # `It was 420` means the question's subject when it opens the answer or closes the working.
    closing = next((each for each in reversed(fitting) if each.role in ("conclusion", "answer")), None)
    opens_bare = not fitting[0].about.subject and fitting[0].role != "conclusion"
    points = [
        _ROLE_POINTS[each.role]
        + _kind_points(each, question)
        + _subject_points(each, question, most, implied=opens_bare or each is closing)
        + _form_points(each, question)
        for each in fitting
    ]
    top = max(points)
    return [each for each, scored in zip(fitting, points, strict=True) if scored == top]


def _kind_points(candidate: Candidate, question: Question) -> int:
    """Whether it is the kind of number that was asked for."""
    number, kind, unit = candidate.value, question.kind, question.asked.unit
    if not isinstance(number, Number):
        return 0
    if kind == "year":
        return 0 if len(candidate.clause.text) == 4 and candidate.clause.text.isdigit() else _WRONG_KIND
    if number.percent:
        return {"percent": 0, "ratio": 0, "any": _UNLIKELY_KIND}.get(kind, _WRONG_KIND)
    if number.currency:
        if kind in ("count", "percent") or question.asked.type == "ratio":
            return _WRONG_KIND
        return _UNLIKELY_KIND if kind == "ratio" or (unit and not same_currency(number.currency, unit)) else 0
    noun = "".join(candidate.clause.after[:1])
    counts_things = noun.isalpha() and noun not in cues.PLAIN
    if kind == "percent":
        # `12 of 500` and `12 customers` are what a rate is worked out from.
        tally = candidate.clause.next_words[:1] in (["of"], ["out"]) or (counts_things and noun.endswith("s"))
        return _WRONG_KIND if tally and candidate.clause.text.isdigit() else _UNLIKELY_KIND * 2
    if question.counted and noun.endswith("s") and stem(noun) in question.subject - question.counted:
        # `412 orders`, when asked how many customers placed an order.
        return 0 if question.counted & set(map(stem, candidate.clause.after[1:2])) else _WRONG_KIND
    if kind == "count" and counts_things and noun.endswith("s") and noun not in question.words:
        return _UNLIKELY_KIND
    return _UNLIKELY_KIND if kind in ("currency", "ratio") and counts_things and not number.scaled else 0


def _subject_points(candidate: Candidate, question: Question, most: int, *, implied: bool) -> int:
    """Whether its words are about what was asked, and about nothing else."""
    subject = candidate.about.subject
    only = subject <= question.subject and candidate.about.periods <= question.periods
    if not subject:
        return _ON_SUBJECT + only if implied else _NEAR_SUBJECT
    relevance = question.relevance(subject)
    return (0 if not relevance else _ON_SUBJECT if relevance == most else _NEAR_SUBJECT) + only


def _form_points(candidate: Candidate, question: Question) -> int:
    clause = candidate.clause
    part = clause.next_cue == "part" or not cues.SHARES.isdisjoint(clause.before[:4])
    return (
        clause.stressed
        + ("total" in clause.before and candidate.about.subject <= question.subject and not question.names)
        + (not cues.CONCLUDES.isdisjoint(clause.before))
        + ("rounded" in clause.before and "round" in question.text)
        - part
        - (candidate.hedged and candidate.partner is None)
    )


def _precision(candidate: Candidate) -> int:
    return digits(candidate.value) if isinstance(candidate.value, Number) else 0


def _outweighs(best: Candidate, refusals: list[str], question: Question) -> bool:
    """A value survives a refusal only if it is at least as close to the question as what was refused."""
    if best.role == "aside" or best.clause.mention.in_words or _kind_points(best, question) < _UNLIKELY_KIND:
        return False
    if not best.about.subject or best.role == "answer":
        return True
    refused = max(
        question.relevance(gist(tokens(each, question.notation), question.notation).subject)
        for each in refusals
    )
    return question.relevance(best.about.subject) >= max(refused, 1)


_MACHINE_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


def read_answer(text: str, asked: Asked) -> Reading:
    """Read prose. The span indexes `text` as it was given."""
    question = understand(asked)
    prose = to_prose(text)
    if asked.type == "date":
        found = find_dates(prose.text, question.notation, question.year)
    else:
        found = find_numbers(prose.text, question)
    mentions = list(
        islice((each for each in found if prose.is_original(each.start)), limits.ANSWER_VALUES + 1)
    )
    if len(mentions) > limits.ANSWER_VALUES:
        return Reading(
            "ambiguous", rivals=tuple(prose.text[each.start : each.end][:80] for each in mentions[:3])
        )
    if len(mentions) == 1 and _stands_alone(only := mentions[0], prose.text, question):
        return Reading("value", only.value, prose.span(only.start, only.end))
    mentions = [with_heading(each, prose.text, question) for each in mentions]
    return choose(
        candidates(quantities(prose, mentions, question), question), refusals(prose.text), question, prose
    )


def read_field(text: str, asked: Asked, *, is_number: bool) -> Reading:
    """Read a response's `value`, or a table's only cell. `is_number` says that it came as a number."""
    # Drivers send decimals as text such as `12.50`; only `1.250` could also be a locale's thousands.
    could_be_grouped = notation(asked.locale).decimal == "," and text[-4:-3] == "."
    if not is_number and (could_be_grouped or not _MACHINE_NUMBER.fullmatch(text)):
        return read_answer(text, asked)
    amount = bounded(text)
    if amount is None or asked.type == "date":
        return Reading("none")
    return Reading("value", Number(amount), (0, len(text)))


def _stands_alone(mention: Mention, text: str, question: Question) -> bool:
    """A reply that is one number has no words to weigh, unless it may be a name or an echo."""
    if mention.start or text[mention.end :] not in ("", ".") or mention.value is None:
        return False
    written = text[: mention.end]
    return not (
        mention.bracketed
        or mention.in_words
        or written.lower() in question.words
        or written.strip("$€£% ") in question.figures
    )
