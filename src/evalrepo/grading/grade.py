"""From one question's definition and evidence to its verdict."""

from collections.abc import Iterator, Sequence

from evalrepo.definitions.case import Case
from evalrepo.grading.evidence import Attempt, Reference
from evalrepo.grading.results import UNSTABLE, AttemptGrade, Grade, Result
from evalrepo.grading.table_check import check_table
from evalrepo.grading.trusted import shape, trusted_answer
from evalrepo.grading.unmeasured import Unmeasured
from evalrepo.grading.value_check import check_value
from evalrepo.values.table import Table
from evalrepo.values.trusted import trusted_text

NOT_ASKED = "no answer: the run stopped first"


def grade_attempt(case: Case, reference: Reference | None, attempt: Attempt) -> AttemptGrade:
    trusted = trusted_answer(case, reference)
    if isinstance(trusted, Unmeasured):
        return AttemptGrade(attempt.number, trusted.status, error=trusted.error)
    if attempt.status != "ok":
        return AttemptGrade(attempt.number, attempt.status, error=attempt.error)
    if isinstance(trusted, Table):
        check = check_table(case, trusted, reference.result if reference else None, attempt.exchanges[-1])
    else:
        check = check_value(case, trusted, attempt.exchanges[-1])
    if isinstance(check, Unmeasured):
        return AttemptGrade(attempt.number, check.status, error=check.error)
    return AttemptGrade(attempt.number, "ok", check.verdict, check.failure, checks=(check,))


def grade(
    case: Case,
    reference: Reference | None,
    attempts: Sequence[Attempt],
    repeat: int,
    known: Sequence[AttemptGrade] = (),
) -> Result:
    """`known` holds grades that `grade_attempt` already gave for these very attempts."""
    trusted = trusted_answer(case, reference)
    made = {attempt.number: attempt for attempt in attempts}
    given = {each.number: each for each in known}
    grades = tuple(
        given.get(number)
        or grade_attempt(case, reference, made.get(number) or Attempt(*case.key, number, "error", NOT_ASKED))
        for number in range(1, repeat + 1)
    )
    expected = (
        None
        if isinstance(trusted, Unmeasured)
        else shape(trusted)
        if isinstance(trusted, Table)
        else trusted_text(trusted)
    )
    marks = tuple(_marks(reference)) if reference else ()
    return Result(
        case, reference, tuple(attempts), Grade(*case.key, grades, deciding(grades), expected, marks)
    )


def _marks(reference: Reference) -> Iterator[str]:
    if reference.late:
        yield "reference_late"
    if reference.moved_to:
        yield UNSTABLE if reference.moved_to.table else "unconfirmed"


def deciding(grades: Sequence[AttemptGrade]) -> int:
    """A pass needs a strict majority. Where the errored attempts could change that, it is an error."""
    verdicts = [each.verdict for each in grades]
    passes, errors = verdicts.count("pass"), verdicts.count(None)
    if 2 * passes > len(grades):
        return verdicts.index("pass") + 1
    return verdicts.index(None if 2 * (passes + errors) > len(grades) else "fail") + 1
