"""Read yes or no from an answer that says neither, by what it states about the question's claim."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evalrepo.answers.refusal import declines
from evalrepo.answers.sentences import NEGATION, Stretch, clauses, names, split, topic
from evalrepo.answers.values import NOTHING, Asked, Reading
from evalrepo.answers.yes_no.claim import GOAL, Claim, claim_of, periods, without_periods
from evalrepo.answers.yes_no.figures import settle
from evalrepo.answers.yes_no.opposites import Pole, agrees, poles, without_poles

_MOST_SENTENCES = 200
_NO_STATEMENT = re.compile(
    r"\?|\b(?:if|whether|unless|would|could|should|might|may (?:be|have|not)|maybe|perhaps|possibl[ey]|probably|likely"
    r"|depends|expect\w*|assum\w+|hop\w+|needs?|must|appears?|seems?|seemed|looked|at first|initially|originally|says"
    r"|claims?|thought|let me|to (?:see|check|find|determine|confirm)|means|defined|counts? as|usually|normally|used to)\b"
)
_METHOD = re.compile(
    r"\b(?:i|we)(?:['’]ve| have)? (?:\w+ly )?(?:check|look|quer|compar|sum|group|match|trac|pull|count|search|review|filter|analy[sz]|join|us)\w*"
    r"|^(?:here\b|thanks|sure\b|certainly|happy to|(?:great|good|bad) (?:question|news)\W*$)"
)
_CONCLUDES = re.compile(
    r"\W*(?:so|therefore|overall|in short|in summary|conclusion|bottom line|answer|verdict|correction)\b"
)
_ASIDE = re.compile(r"(?:although|though|while|whereas|despite|because|which|after|since|with)\b")
_NOT_YET = re.compile(
    r"\b(?:almost|nearly|close to|partly|partially|mostly|will|going to|due to be|scheduled|on track to|about to)\b"
)
_EXCEPTS = re.compile(r"\b(?:except|apart from|other than|all but|but one)\b")
_SOME = re.compile(r"\b(?:[1-9][\d,]*|one|two|three|four|five|six|seven|eight|nine|ten|several|some|a few)\b")
_ALL = re.compile(r"\b(?:all|every\w*|each|entire|whole)\b")
_FILLER = topic(
    "yes no not never overall total net therefore conclusion answer verdict summary short bottom line unfortunately "
    "stayed remained remains came went sits stands running made comfortably well slightly narrowly fully clearly "
    "finished ended kept got company business team didn't wasn't isn't hasn't haven't aren't weren't doesn't don't "
    "none found data shows show good bad news statistically successfully"
)


class _Vote(NamedTuple):
    value: bool
    clause: Stretch
    concludes: bool
    exact: bool  # its subject is the question's own


def read(text: str, asked: Asked) -> Reading:
    """What the opening statement, a conclusion or a restatement of the question says, if they all agree."""
    prose, sentences = split(text)
    claim = claim_of(asked)
    statements = [each for each in sentences[:_MOST_SENTENCES] if prose.is_original(each.start)]
    votes = list(_votes(statements, claim)) if claim else []
    if declines(prose.text) and not (
        votes and votes[0].exact and not declines(prose.text[: votes[0].clause.end])
    ):
        return Reading("refusal")
    if not votes:
        return NOTHING
    deciding = [each for each in votes if each.concludes and each.exact] or votes
    best = deciding[0]
    if other := next((each for each in deciding if each.value != best.value), None):
        return Reading("unsure", rivals=(best.clause.text[:80], other.clause.text[:80]))
    return Reading("value", best.value, prose.span(best.clause.start, best.clause.end))


def _votes(sentences: list[Stretch], claim: Claim) -> Iterator[_Vote]:
    """The first statement may use its own words for the subject. A later one that does is about a detail."""
    opening = True
    for sentence in sentences:
        text = sentence.text.lower()
        is_heading = (
            len(sentences) > 1
            and text[-1] not in ".!"
            and len(text.split()) < 7
            and not re.search(r": \S", text)
        )
        if (
            is_heading
            or text.endswith(("?", ":"))
            or (_METHOD.search(text) and not re.search(r"\band found\b", text))
        ):
            continue
        concludes, found = bool(_CONCLUDES.match(text)), False
        subject_is_other = False
        for index, clause in enumerate(clauses(sentence)):
            lowered = clause.text.lower()
            if _NO_STATEMENT.search(lowered):
                break
            subject_is_other = _is_about_another(clause, claim) or (
                subject_is_other and not topic(lowered) & claim.topic
            )
            if subject_is_other or (_ASIDE.match(lowered) and (found or not index)):
                continue
            if (verdict := _verdict(clause, claim)) is None:
                continue
            value, subject = verdict
            exact = (
                not topic(without_periods(subject))
                - claim.topic
                - _FILLER
                - topic(" ".join(_SOME.findall(subject)))
            )
            follows = concludes or lowered.startswith("so ")
            restates = exact and len(topic(lowered) & claim.topic) >= min(2, len(claim.topic))
            turns = found and exact and lowered.startswith("but ")
            if (
                (opening and not found)
                or restates
                or turns
                or (follows and (exact or GOAL.search(claim.text) or claim.threshold))
            ):
                found = True
                yield _Vote(value, clause, follows, exact)
        if (
            opening
            and not found
            and not _NO_STATEMENT.search(text)
            and not _has_another_name(sentence, claim)
        ):
            if (settled := settle(sentence, claim)) is not None:
                yield _Vote(settled, sentence, concludes, exact=False)
        opening = False


def _is_about_another(clause: Stretch, claim: Claim) -> bool:
    """Whether a clause names another period or thing than the question does, and not that one."""
    text = re.split(r"\b(?:than|from|since|against|versus|vs|compared|on)\b", clause.text)[0]
    named = periods(text, claim.locale)
    if any(kind in claim.periods and not each & claim.periods[kind] for kind, each in named.items()):
        return True
    if re.search(r"\b(?:previous(?:ly)?|prior|earlier|before that|ago)\b", text) and not claim.sides:
        return True
    if (then := re.search(r"\blast (?:year|quarter|month|week)", text.lower())) and then[0] not in claim.text:
        return not re.search(r"\b(?:above|below|over|beat|exceeded|behind|of) $", text[: then.start()])
    return _has_another_name(clause, claim)


def _has_another_name(stretch: Stretch, claim: Claim) -> bool:
    text = stretch.text.lower()
    for noun, number in re.findall(r"([a-z]+) (\d+)\b", text):
        asked = re.search(rf"\b{noun} (\d+)\b", claim.text)
        if asked and asked[1] != number and asked[1] in claim.names:
            return True
    if not claim.names or claim.names & topic(text):
        return False
    # A word that opens a clause has a capital anyway, so it counts as a name only straight before a verb.
    opener = re.match(
        r"(?:The )?([A-Z]\w+)(?:['’]s| (?:\w+ )?(?:is|was|has|had|did|met|hit|beat|\w+ed)\b)", stretch.text
    )
    named = names(re.sub(r"\d", "", stretch.text)) | topic(opener[1] if opener else "")
    return bool({each for each in named if len(each) > 2} - claim.topic - _FILLER - _dating(stretch.text))


def _dating(text: str) -> set[str]:
    return topic(text) - topic(without_periods(text.lower()))


def _verdict(clause: Stretch, claim: Claim) -> tuple[bool, str] | None:
    """Whether a clause affirms the claim or denies it, and the words of its subject."""
    text = clause.text.lower()
    if claim.pole:
        for pole in poles(text):
            if (value := _by_pole(text, pole, claim, claim.pole)) is not None:
                return value, text[: pole.start]
        return None
    return _by_echo(text, claim)


def _by_pole(text: str, pole: Pole, claim: Claim, asked: Pole) -> bool | None:
    same = agrees(pole, asked, claim.good)
    before, after = text[: pole.start], text[pole.end :]
    if (
        same is None
        and asked.axis == "level"
        and pole.axis == "goal"
        and not pole.positive
        and claim.good is not False
    ):
        same = not asked.positive  # `falls short of 40%`
    if same is None or _NOT_YET.search(before) or not _has_the_same_yardstick(text, pole, claim, asked):
        return None
    negations = len(NEGATION.findall(re.sub(r"\bfailed to\b", "not", before)))
    if negations > 1 or after.startswith(" to ") and pole.axis == "success" and not pole.positive:
        return None
    if claim.sides:
        one, other = claim.sides
        left, right = topic(before), topic(after.partition(" than ")[2] or after)
        if " than " in after:
            left |= topic(after.partition(" than ")[0])
        if left & other and not right & other:
            if left & one and not right & one and len(one) < 2:
                return None
            same = not same
    holds = same != bool(negations)
    if claim.exists or claim.every:
        return _quantified(text, claim, same=same, negated=bool(negations))
    # What did not fall may have stayed flat.
    if negations and not same and pole.axis in ("trend", "quality"):
        return None
    return holds


def _has_the_same_yardstick(text: str, pole: Pole, claim: Claim, asked: Pole) -> bool:
    """`Up on May` says nothing of a target, and `above 30%` nothing of 40%."""
    if pole.axis not in ("level", "trend", "goal"):
        return True
    after = text[pole.end :]
    if claim.threshold:
        bar = re.findall(r"\d[\d,.]*\b", claim.text[asked.end :])[:1]
        near = re.findall(r"\d[\d,.]*\b", after)[:1]
        is_named = bool(
            re.match(r" (?:of )?(?:it|that)\b", after) or re.search(r"\b(?:threshold|mark)\b", after)
        )
        return (pole.axis != "trend" and (near == bar or (is_named and not near))) or (
            pole.axis == "goal" and not near and bool(GOAL.search(text))
        )
    if GOAL.search(claim.text):
        return pole.axis != "trend" and (
            bool(GOAL.search(text)) or not topic(after) or after.startswith(" by ")
        )
    if (
        GOAL.search(text)
        or re.match(r" (?:than )?[$€£]?\d", after)
        and pole.axis == "level"
        and not claim.sides
    ):
        return False
    if pole.axis == "trend" and asked.axis == "level":
        return bool(re.search(r"than (?:in )?(?:last|a year|the previous|before)", claim.text))
    if pole.axis == "level" and asked.axis != "level":
        return bool(
            re.search(r"\b(?:last|previous|prior|ago|earlier|before)\b", after) or topic(after) & claim.topic
        )
    return True


def _quantified(text: str, claim: Claim, *, same: bool, negated: bool) -> bool | None:
    """Answer `any` or `all` from a clause that has the question's word, or else its opposite."""
    is_none = negated and bool(
        re.search(r"\b(?:no|none|nobody|nothing|zero|any|without|never|a single)\b", text)
    )
    is_all = bool(_ALL.search(text)) and not negated
    if _EXCEPTS.search(text):
        return None
    if claim.exists:
        if same:
            return False if is_none else True if not negated else None
        return False if is_all else None
    if same:
        return False if negated else True if is_all else None
    return True if is_none else False if not negated else None


def _by_echo(text: str, claim: Claim) -> tuple[bool, str] | None:
    """A clause that repeats the question's own words, with or without a negation."""
    needed, said = claim.topic - claim.names, topic(text)
    if (
        not needed
        or _NOT_YET.search(text)
        or re.search(r"\b(?:data|records?|table|column|information|access)\b", without_poles(text))
        and not said & claim.topic >= needed
    ):
        return None
    negations = list(NEGATION.finditer(re.sub(r"\b0(?= [a-z])", "no", text)))
    missing = needed - said
    last = topic(without_periods(claim.text).rpartition(" ")[2])
    if len(negations) > 1 or len(missing) > (len(needed) // 2 if negations or claim.exists else 0):
        return None
    if missing & last and not claim.exists:
        return None
    first = next((found.start() for found in re.finditer(r"\w+", text) if topic(found[0]) & needed), 0)
    if negations:
        # In `shipped with no delay`, the negation is about something else.
        denied = topic(" ".join(text[negations[0].end() :].split()[:4])) & claim.topic
        value = _quantified(text, claim, same=True, negated=True) if claim.exists else False
        return (value, text[:first]) if denied and value is not None else None
    if claim.exists and not _SOME.search(text):
        return None
    if claim.every and not _quantified(text, claim, same=True, negated=False):
        return None
    if re.search(
        r":|\b(?:false|pending|awaiting|unknown|second|third|fail\w*|un[a-z]+ed|non-\w+|former|until)\b", text
    ):
        return None
    return True, text[:first]
