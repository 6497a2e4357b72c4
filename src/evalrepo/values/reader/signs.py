"""Signs that are said in words, or in an accountant's brackets."""

from dataclasses import replace
from datetime import date
from itertools import takewhile

from evalrepo.values.reader import cues
from evalrepo.values.reader.clauses import Clause
from evalrepo.values.reader.question import Question
from evalrepo.values.types import Number


def is_accounting(clause: Clause) -> bool:
    """`was (420)` is negative; `customers (420)` is not."""
    return clause.cue in (*cues.STATING, "rises", "falls", "loses") or (
        not clause.lead and clause.link is None
    )


def signed(clause: Clause, question: Question) -> Number | date | None:
    """Put into the number a sign that was said in words, or in brackets."""
    number = clause.mention.value
    if not isinstance(number, Number) or number.amount <= 0:
        return number
    said = {clause.cue, clause.next_cue}
    if clause.cue == "by":
        said.update(cues.BEFORE.get(word) for word in clause.before[-8:] if word in cues.CHANGE)
    minus = clause.lead[-1:] == ["negative"] or (clause.lead[-1:] == ["minus"] and clause.link is None)
    if minus or (clause.mention.bracketed and is_accounting(clause)):
        negative = True
    elif question.downward:
        negative = "rises" in said and question.change
    else:
        nearest = takewhile(str.isalnum, reversed(clause.before))
        loses = "loses" in said or ("loss" in nearest and question.words.isdisjoint(("loss", "losses")))
        negative = "falls" in said or (loses and (question.kind != "count" or question.change))
    return replace(number, amount=number.amount.copy_negate()) if negative else number
