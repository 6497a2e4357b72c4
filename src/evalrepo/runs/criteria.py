"""Hold a run's records against its evaluations' acceptance criteria."""

from collections.abc import Sequence
from decimal import Decimal

from evalrepo.definitions.criteria import Criterion
from evalrepo.grading.baseline import Baseline
from evalrepo.grading.gate import CriterionOutcome
from evalrepo.grading.records import FAILED_MEASURES, record_of
from evalrepo.grading.results import Result


def assess(results: Sequence[Result], baseline: Baseline | None) -> tuple[CriterionOutcome, ...]:
    by_evaluation: dict[str, list[Result]] = {}
    for result in results:
        if result.case.criteria and result.case.official and result.case.layer == "e2e":
            by_evaluation.setdefault(result.case.evaluation, []).append(result)
    return tuple(
        _outcome(criterion, some, baseline)
        for some in by_evaluation.values()
        # A question that a regrade left as it was still carries the criteria of its day.
        for criterion in min(some, key=lambda each: each.kept).case.criteria
    )


def _outcome(criterion: Criterion, results: Sequence[Result], baseline: Baseline | None) -> CriterionOutcome:
    from evalrepo.definitions.criteria_sql import BadCriterion, read

    case = min(results, key=lambda each: each.kept).case
    # Only the questions of both runs, so that a filter or a new question does not move a mean.
    keys = {each.case.key for each in results}
    before = (
        [each.record for each in baseline.standings if each.key in keys and each.record] if baseline else []
    )
    named = (case.evaluation, criterion.name, criterion.blocking)
    records = [record_of(each) for each in results if each.response]
    try:
        reading = read(criterion, case.measures, records, before)
    except BadCriterion as error:
        return CriterionOutcome(*named, "error", note=str(error))
    if reading.uses_baseline and not before:
        return CriterionOutcome(*named, "skipped", note="there is no baseline")
    if failed := reading.filled.keys() & {name for each in records for name in each.get(FAILED_MEASURES, ())}:
        return CriterionOutcome(
            *named, "error", note=f"the measure {min(failed)} timed out or failed on an answer"
        )
    if empty := [name for name, count in reading.filled.items() if not count]:
        return CriterionOutcome(*named, "error", note=f"no response supplies {', '.join(empty)}")
    gaps = (
        f"only {count} of {len(records)} have {name}"
        for name, count in reading.filled.items()
        if count < len(records)
    )
    if not reading.records:
        return CriterionOutcome(*named, "skipped", note="no result meets its `where`")
    if reading.holds is None:
        return CriterionOutcome(*named, "error", note="it is NULL: the records lack what it needs")
    value = f"{float(reading.value):.6g}" if isinstance(reading.value, float | Decimal) else reading.value
    return CriterionOutcome(
        *named,
        "pass" if reading.holds else "fail",
        str(reading.holds).lower() if value is None else str(value),
        "; ".join(gaps) or None,
    )
