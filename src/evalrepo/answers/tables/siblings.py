"""Tell a clause that is built like a row, though its label is not a known one."""

import re

from evalrepo.answers.language.names import FUNCTION_WORDS
from evalrepo.answers.tables.amounts import Figure

_LEAD = re.compile(
    r"(?i)\W*+(?:(?:and|but|while|whereas|then|followed by|ahead of|behind|versus|vs|against"
    r"|compared|to|with|the)\W++)*+"
)
_LABEL_AFTER = re.compile(r"(?: \w+){0,2}? (?:for|in|of|at|from|on) (?:the )?([^\W\d][\w-]*)")
_REMARK = re.compile(
    r"(?i)(?:up|down|about|around|almost|over|under|well|\w+ly|\w+ed|all|each|both|prior|previous)$"
)


def possible_label(clause: str, figure: Figure) -> str | None:
    """The word that stands where a label would: "jam" in "and jam sold 5" and in "5 for jam"."""
    before, _, after = clause.partition(figure.text)
    words = re.findall(r"[^\W\d][\w-]*", _LEAD.sub("", before, count=1))
    if not words and (found := _LABEL_AFTER.match(after)):
        words = [found[1]]
    if not words or words[0].lower() in FUNCTION_WORDS or _REMARK.match(words[0]):
        return None
    return str(words[0])
