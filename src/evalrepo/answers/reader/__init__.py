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
from evalrepo.answers.reader.choose import choose
from evalrepo.answers.reader.dates import find_dates
from evalrepo.answers.reader.markup import to_prose, with_heading
from evalrepo.answers.reader.mention import Mention
from evalrepo.answers.reader.numbers import find_numbers
from evalrepo.answers.reader.question import Question, understand
from evalrepo.answers.reader.roles import candidates, quantities
from evalrepo.answers.refusal import declines, refusals
from evalrepo.answers.types import Asked, Number, Reading

__all__ = ["declines", "read_answer", "read_field"]

_WRAPPERS = {"*": "*", "_": "_", "`": "`", '"': '"', "'": "'", "“": "”", "‘": "’", "«": "»", "„": "“"}
_MACHINE_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


def read_answer(text: str, asked: Asked) -> Reading:
    """Read prose. The span indexes `text` as it was given."""
    if asked.type == "text":
        return Reading("refusal") if declines(text) else _bare_reply(text)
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
    if asked.type == "text":
        return Reading("value", text.strip(), (0, len(text))) if text.strip() else Reading("none")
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


def _bare_reply(text: str) -> Reading:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    while start < end - 1:
        last = end - 2 if text[end - 1] == "." else end - 1
        if last == start or _WRAPPERS.get(text[start]) != text[last]:
            break
        start, end = start + 1, last
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
    return Reading("value", text[start:end], (start, end)) if start < end else Reading("none")
