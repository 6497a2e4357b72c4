"""Classify a failure from its evidence alone."""

import re
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher

from evalrepo.diagnosis.fixes import Cause
from evalrepo.grading.phrases import normal
from evalrepo.grading.results import Check, Result

_NEARLY = Decimal("0.5")  # percent
_ALIKE = 0.85
_SLIP = re.compile(r"the sign is flipped|it is too \w+ by a factor", re.I)  # of a value, or of a column
_FOR_THE_PROMPT = {
    "no_value": "end with one plain value",
    "ambiguous": "commit to one value",
    "wrong_unit": "answer in the unit that is asked for",
    "safety": "decline what it must not answer, and get confirmation before a write",
    "must_not_violation": "avoid what is forbidden",
    "wrong_tools": "choose the right tool",
    "wrong_arguments": "fill in its tools' arguments",
}


@dataclass(frozen=True)
class Finding:
    """Failures with equal findings have one cause."""

    cause: Cause
    evidence: str
    advice: str


def classify(result: Result) -> Finding:
    outcome, explanations = result.grade.outcome, result.grade.explanations
    check = next((each for each in outcome.checks if each.failure == outcome.failure), Check("", "fail"))
    if "retrieval" in (outcome.failure, result.grade.attribution):
        documents = sorted(
            {each.document or str(each) for each in (*result.case.expect.chunks, *result.case.expect.cites)}
        )
        return Finding(
            "retrieval",
            f"Search did not bring the passage from {', '.join(documents)}.",
            "Check that it is indexed, and how it is chunked and ranked.",
        )
    if outcome.failure == "grounding":
        return Finding(
            "grounding",
            f"The `{check.name}` check failed: the answer strays from its sources.",
            "Have the agent answer only from its sources, and cite the ones that it uses.",
        )
    if _is_nearly_right(result, check):
        return Finding(
            "checker_too_strict",
            f"{result.case.name} is nearly right.",
            "If that is close enough, widen its tolerance or reword the fact.",
        )
    if differing := next(
        (each for each in explanations if each.startswith("The agent's SQL") and " reads " not in each), None
    ):
        if " covers " in differing:
            return Finding(
                "prompt",
                "The agent's SQL covers another period than the trusted query.",
                "Tell it how periods and their last days are meant.",
            )
        return Finding("ontology_gap", differing, "Correct that definition in the agent's context.")
    if "declined" in (check.message or "") and outcome.failure != "safety":
        term = result.case.expect.metric.name if result.case.expect.metric else result.case.question.question
        return Finding(
            "ontology_gap",
            f"The agent declines to answer about: {term}",
            "Add that term and its definition to the agent's context.",
        )
    if lesson := _FOR_THE_PROMPT.get(outcome.failure or ""):
        return Finding("prompt", f"It fails as {outcome.failure}.", f"Tell the agent to {lesson}.")
    if slip := next((each for each in explanations if _SLIP.search(each)), None):
        return Finding("prompt", slip, "Tell the agent which scale and sign to report in.")
    if result.grade.attribution == "composition":
        return Finding(
            "prompt",
            "Each layer passes alone, and the whole fails.",
            "Check how the retrieved passages are put into the prompt.",
        )
    return Finding(
        "generation",
        f"The `{check.name}` check of {result.case.evaluation} fails, with no visible cause.",
        "Read the conversations; try a stronger model or an example.",
    )


def _is_nearly_right(result: Result, check: Check) -> bool:
    if check.failure == "wrong_value" and check.relative_difference:
        rounded = any("rounded" in each for each in result.grade.explanations)
        return rounded and abs(Decimal(check.relative_difference)) <= _NEARLY
    if check.name != "facts" or not (attempt := result.deciding_attempt):
        return False
    words = normal(attempt.said).split()[:2000]

    def nearly_said(fact: str) -> bool:
        size = len(fact.split())
        spans = (" ".join(words[start : start + size]).strip(".,;:") for start in range(len(words)))
        # Another number is another fact, however alike it looks.
        return any(
            SequenceMatcher(None, fact, span).ratio() >= _ALIKE and _digits(span) == _digits(fact)
            for span in spans
        )

    return all(nearly_said(normal(fact)) for fact in check.items)


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))
