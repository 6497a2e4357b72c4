"""Settle a question's threshold or comparison by the figures of a sentence."""

import re

from evalrepo.answers.language.sentences import Stretch, clauses, topic
from evalrepo.answers.values import Number
from evalrepo.answers.yes_no.opposites import without_poles
from evalrepo.answers.yes_no.question import GOAL, Claim, figures, foreign, is_another_time

_MOST_FIGURES = 12
_CHANGE = re.compile(
    r"\b(?:by|up|down|rose|fell|grew|dropped|increased|decreased|another|extra|about|around|roughly)\W*$"
)
_DIFFERENCE = re.compile(
    r"\W*(?:\w+ )?(?:more|less|fewer|higher|lower|above|below|over|under|short|points?)\b"
)
_AGAINST = re.compile(r"\b(?:against|versus|vs|compared (?:to|with)|of (?:an?|the|its|our))\b")


def settle(sentence: Stretch, claim: Claim) -> bool | None:
    """Whether the figures bear the claim out. None unless it is plain which ones to compare."""
    pole = claim.pole
    if pole is None or pole.axis not in ("level", "trend", "goal", "quality"):
        return None
    if len(re.findall(r"\d[\d.,]*", sentence.text)) > _MOST_FIGURES:
        return None
    pair = _against_threshold(sentence, claim) if claim.threshold else _pair(sentence, claim)
    if pair is None or not _alike(*pair) or pair[0].amount == pair[1].amount:
        return None
    upward = pole.positive
    if pole.axis in ("goal", "quality"):
        if claim.good is None:
            return None
        upward = upward == claim.good
    return (pair[0].amount > pair[1].amount) == upward


def _alike(one: Number, other: Number) -> bool:
    return one.percent == other.percent and (
        one.currency == other.currency or not (one.currency and other.currency)
    )


def _against_threshold(sentence: Stretch, claim: Claim) -> tuple[Number, Number] | None:
    """The only figure of the threshold's kind that is put in the question's own words or unit."""
    bar = claim.threshold
    # A fall "by more than 5%" has a sign that its figure may leave out.
    if bar is None or re.search(
        r"\b(?:by|grow|rise|fall|drop|increase|decrease|decline|growth)\b", claim.text
    ):
        return None
    unit = re.search(r"\d ([a-zA-Z]+[A-Z]\w*)", claim.question)
    found = []
    for clause in clauses(sentence):
        if is_another_time(clause.text, claim):
            continue
        text = clause.text.lower()
        for number, start, end in figures(clause.text, claim.locale):
            if _CHANGE.search(text[:start]) or _DIFFERENCE.match(text, end) or text[:start].endswith("from "):
                continue
            is_named = not foreign(text, claim) and (
                clause.start == sentence.start or topic(text) & claim.topic
            )
            is_like = _alike(number, bar) and (number.currency or not bar.currency or not topic(text[end:]))
            # A count of some of the question's words, such as all customers for the active ones, is another count.
            is_whole = (
                bar.percent or bar.currency or not topic(text) & claim.topic or _counted(claim) <= topic(text)
            )
            if (
                is_like
                and number.amount != bar.amount
                and ((is_named and is_whole) or (unit and unit[1] in clause.text))
            ):
                found.append(number)
    return (found[0], bar) if len(found) == 1 else None


def _counted(claim: Claim) -> set[str]:
    words = re.search(r"\d ((?:[a-z]+ ){0,2}?[a-z]+s)\b", claim.text)
    return topic(words[1]) if words else set()


def _pair(sentence: Stretch, claim: Claim) -> tuple[Number, Number] | None:
    """The figure that the question is about, and the one that it is held against."""
    text = sentence.text.lower()
    found = [
        each
        for each in figures(sentence.text, claim.locale)
        if not topic(text[each[1] : each[2]]) <= claim.names and not _DIFFERENCE.match(text, each[2])
    ]
    if len(found) < 2 or not claim.pole or (len(found) > 2 and not GOAL.search(claim.text)):
        return None
    (first, start, end), (second, next_start, next_end) = found[:2]
    before, between = text[:start], text[end:next_start]
    if GOAL.search(claim.text):
        if is_another_time(sentence.text[:start], claim) or (
            foreign(before, claim) and claim.good is not False and len(found) > 2
        ):
            return None
        if GOAL.search(before):
            return (second, first) if not foreign(between, claim) and not GOAL.search(between) else None
        is_goal = GOAL.search(text, end, next_end + 20)
        return (first, second) if is_goal and _AGAINST.search(between) else None
    is_trend = claim.pole.axis != "level" or re.search(r"than (?:last|a year|the previous)", claim.text)
    if is_trend and not foreign(without_poles(before), claim) and not is_another_time(sentence.text, claim):
        if before.endswith("from ") and between.endswith(" to "):
            return second, first
        if between.endswith("from "):
            return first, second
    if claim.sides and (cut := re.search(r"[,;\n]|\b(?:and|while|against|versus|vs|compared|to)\b", between)):
        left, right = topic(text[: end + cut.start()]), topic(text[end + cut.start() :])
        one, other = claim.sides
        if right & other and left & one and not left & other:
            return first, second
        if left & other and right & one and not right & other:
            return second, first
    return None
