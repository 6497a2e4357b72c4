"""The English words that settle a yes-or-no question, as pairs of opposites."""

import re
from typing import NamedTuple

# Unlike those of `made up of` and `broken down by`.
_MOVED = (
    r"(?=\W*$| (?:by )?(?:about |roughly )?[$€£]?\d| (?:on|from|since|in|this|last|after|during|over|at|between"
    r"|versus|vs|compared|year|\w+ly)\b)"
)
# Each side is a pattern of whole words. Where two overlap, the one that starts first counts, then the first here.
_AXES = {
    "time": (
        r"on[- ]time|on schedule|ahead of schedule|up to date|early",
        r"late|overdue|delayed|behind schedule|past due",
    ),
    "stock": (
        r"in stock|available|on hand|(?:open|free) (?:slot|seat|room|place)s?",
        r"out of stock|sold out|unavailable|fully booked|stock-?outs?",
    ),
    "rule": (
        r"complian(?:t|ce)|compl(?:y|ies|ied)|(?:within|inside)(?= (?:\w+ ){0,2}(?:sla|covenant|policy))",
        r"non-?compliant|breach\w*|violat\w+|broke|broken",
    ),
    "level": (
        r"above|over(?! (?:the (?:last|past|same|full|year|quarter|month|period)|time|year|month))|exceed\w*|surpass\w*"
        r"|beats?|beaten|topped|more|higher|greater|larger|bigger|longer|busier|heavier|pricier"
        r"|ahead|leads|led|at least|overspent|overshot"
        r"|out(?:sold|sells?|perform\w*|paced?|number\w*|earned|spent)|overt(?:aken?|ook)|overr[au]n",
        r"below|under(?! (?:\w+ ){1,2}(?:scheme|policy|contract|terms|rules|system))"
        r"|less|fewer|lower|smaller|shorter|quieter|lighter|cheaper|behind|trail(?:s|ed)?"
        r"|lag(?:s|ged)?|within|inside|at most|underspent",
    ),
    "goal": (
        r"meets?|met|hits?|reach(?:es|ed)?|achieved?|attain(?:ed)?|recover(?:ed)?(?= to)|on (?:track|target)",
        r"miss(?:es|ed)?|(?:f[ae]ll\w* )?short|shortfall|shy|off (?:track|target)",
    ),
    "trend": (
        rf"r[io]se[ns]?|rising|gr[eo]w(?:s|n|ing)?|increas\w+|climb\w+|jumped|up{_MOVED}|upward|raised?"
        rf"|lift(?:ed)?|gained|expand\w*|surged|widened|soared|spiked",
        rf"f[ae]ll(?:s|en|ing)?|drop\w*|declin\w+|decreas\w+|down{_MOVED}|downward|shr[aiu]nk|dipped"
        rf"|slipped|eased|reduced?|contracted|narrowed|plunged|slumped|halved|slid",
    ),
    "quality": (r"improv\w+|better", r"worse\w*|deteriorat\w+"),
    "speed": (r"faster|quicker", r"slower"),
    "profit": (
        r"profitable|ma[dk]e money|(?:a|net|operating) profit|in the black|surplus",
        r"unprofitable|(?:a|net|operating) loss|loss-making|los(?:t|es?|ing) money|loses|in the red|deficit",
    ),
    "sign": (r"positive", r"negative"),
    "success": (r"pass(?:es|ed)?|succe(?:ed|ss)\w*", r"fail\w*|unsuccessful"),
    "payment": (
        r"paid|settled|payment (?:arrived|cleared|(?:was |has been )?received)",
        r"unpaid|outstanding|in arrears",
    ),
    "validity": (
        r"active|valid|in force|in date|(?<=are )current|renew(?:ed)?",
        r"inactive|invalid|expired|lapsed|ran out(?= on| in)|terminated|ended|cancell?ed|churned",
    ),
    "approval": (r"approved|accepted|granted|signed off", r"rejected|denied|refused|pending|awaiting"),
    "opening": (r"open", r"closed|resolved"),
    "progress": (r"completed?|finish(?:ed)?", r"incomplete|unfinished|in progress|ongoing"),
    "cover": (r"cover(?:s|ed)?|included?|enough|sufficient", r"excluded|uncovered|insufficient"),
    "uniqueness": (
        r"unique|(?:appear|occur)\w* (?:exactly|only) once",
        r"duplicate[sd]?|repeated|(?:appear|occur)\w* (?:more than once|twice)",
    ),
    "significance": (r"significant", r"insignificant"),
    "service": (r"online|operational|(?:in|to) service", r"offline|out of service"),
}  # fmt: skip
_PATTERN = re.compile(
    r"(?<![\w-])(?:"
    + "|".join(
        f"(?P<{axis}_{side}>{words})" for axis, sides in _AXES.items() for side, words in enumerate(sides)
    )
    + r")(?![\w-])"
)
# Of these, less is better.
_BURDEN = re.compile(
    r"\b(?:costs?|spend\w*|expenses?|churn|attrition|turnover|times?|waits?|latency|errors?|defects?"
    r"|complaints?|returns"
    r"|refunds?|emissions?|loss(?:es)?|debt|delays?|backlog|waste|scrap|incidents?|downtime|damage"
    r"|bounce|cac|dso|budget"
    r"|limit|cap|ceiling|turnaround|response|resolution|cancellations?|no-shows?|readmissions?|shrinkage|default)\b"
)
_BENEFIT = re.compile(
    r"\b(?:revenue|sales|profits?|margins?|yield|conversion|retention|output|production|satisfaction|nps|uptime|scores?"
    r"|bookings|orders|sign-?ups|hir(?:es|ing)|growth|subscribers|users|customers|pipeline|donations?"
    r"|fundrais\w+|attendance|occupancy|enrol\w+|accuracy|quota|arr|mrr|income|recover)\b"
)


class Pole(NamedTuple):
    """A word at one end of an axis, such as `fell` on that of a trend."""

    axis: str
    positive: bool
    start: int
    end: int


def poles(text: str) -> list[Pole]:
    """The poles in lower-case text."""
    return [
        Pole(found.lastgroup[:-2], found.lastgroup.endswith("0"), *found.span())
        for found in _PATTERN.finditer(text)
        if found.lastgroup
    ]


def without_poles(text: str) -> str:
    return _PATTERN.sub(" ", text)


def more_is_better(question: str) -> bool | None:
    """Whether more of what a lower-case question measures is good. None where its words do not show."""
    burden, benefit = bool(_BURDEN.search(question)), bool(_BENEFIT.search(question))
    return benefit if burden != benefit else None


def agrees(said: Pole, asked: Pole, good: bool | None) -> bool | None:
    """Whether one word confirms another or denies it. None where it does neither. `good`: more is better."""
    same, axes = said.positive == asked.positive, {said.axis, asked.axis}
    if len(axes) == 1 or axes in ({"level", "trend"}, {"success", "progress"}):
        return same
    if asked.axis == "cover" and said.axis == "goal" and not said.positive:
        return same  # what falls short is not enough
    if good is False and axes == {"rule", "level"}:
        return not same  # to comply with a limit is to stay under it
    if good is not None and axes in ({"goal", "level"}, {"quality", "level"}, {"quality", "trend"}):
        return same == good
    return None
