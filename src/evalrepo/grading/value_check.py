"""Hold the value that an answer gives against the trusted one."""

from dataclasses import replace

from evalrepo.definitions.case import Case
from evalrepo.definitions.secrets import MASK
from evalrepo.grading.evidence import Exchange
from evalrepo.grading.observation import Observation, observe
from evalrepo.grading.results import Check
from evalrepo.grading.unmeasured import Unmeasured
from evalrepo.values.compare import compare
from evalrepo.values.exact import shift
from evalrepo.values.tolerance import Tolerance
from evalrepo.values.trusted import trusted_text
from evalrepo.values.types import Asked, Match, Number, Trusted, Value

UNREAD = ("no_value", "ambiguous")
_LONGEST_WORDS = 1000
_WORDS_AROUND_A_VALUE = 2  # as in "It was EMEA"


def check_value(case: Case, trusted: Trusted, exchange: Exchange) -> Check | Unmeasured:
    seen = observe(
        exchange, Asked(case.question.question, trusted.type, trusted.unit, trusted.scale, case.locale)
    )
    if isinstance(seen, Unmeasured):
        return seen
    if (seen.words or exchange.response.answer).strip(" .\n") == MASK:
        return Unmeasured("the answer equals one of the secrets, so it was masked and cannot be graded")
    value = seen.reading.value
    match = (
        None if value is None else (_as_in_a_suite if case.suite else compare)(value, trusted, case.tolerance)
    )
    check = Check(
        "value",
        "pass" if match and not match.failure else "fail",
        failure=match.failure if match else None,
        expected=trusted_text(trusted),
        observed=match.observed[:_LONGEST_WORDS] if match else None,
        difference=match.difference if match else None,
        relative_difference=match.relative_difference if match else None,
        tolerance="exact" if trusted.type in ("date", "text") else str(case.tolerance),
        type=trusted.type,
        unit=trusted.unit,
        source=seen.source,
        words=seen.words and seen.words[:_LONGEST_WORDS],
        span=seen.reading.span if seen.source == "prose" else None,
    )
    if match is None:
        failure = "ambiguous" if seen.reading.outcome == "ambiguous" else "no_value"
        return replace(check, failure=failure, message=_why_unread(seen))
    if match.failure == "wrong_unit" and isinstance(value, Number):
        return replace(
            check, message=f"the answer is in {value.currency or '%'}, not {trusted.unit or trusted.type}"
        )
    if match.failure and seen.source == "prose" and _is_sentence(value, trusted):
        message = "text is compared whole, and the answer is a sentence; `facts` checks for containment"
        return replace(check, failure="no_value", message=message, observed=None, words=None, span=None)
    return check


def _as_in_a_suite(value: Value, trusted: Trusted, tolerance: Tolerance) -> Match:
    """Dot's rules: a bare 0.25 may be 25%, and anything but zero is 100% away from zero."""
    match = compare(value, trusted, tolerance)
    if not isinstance(value, Number) or match.failure == "wrong_unit":
        return match
    if trusted.value == 0:
        failure = None if tolerance.relative >= 1 else match.failure
        return replace(match, failure=failure, relative_difference="100" if value.amount else "0")
    if match.failure and trusted.type == "percent" and not (value.percent or value.scaled):
        as_fraction = compare(Number(shift(value.amount, 2), percent=True), trusted, tolerance)
        if not as_fraction.failure or value.amount.copy_abs() <= 1:
            return as_fraction
    return match


def _is_sentence(value: object, trusted: Trusted) -> bool:
    if not (isinstance(value, str) and isinstance(trusted.value, str)):
        return False
    return len(value.split()) >= len(trusted.value.split()) + _WORDS_AROUND_A_VALUE


def _why_unread(seen: Observation) -> str:
    if seen.reading.outcome == "refusal":
        return "the agent declined, or failed to answer"
    if seen.reading.outcome == "ambiguous":
        return f"the answer commits to no single value: {' / '.join(seen.reading.rivals[:5])}".removesuffix(
            ": "
        )
    return seen.remark or "no value could be read from the answer"
