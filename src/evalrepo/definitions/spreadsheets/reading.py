"""A spreadsheet's questions, with all of its problems at once."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from evalrepo.definitions.evaluation import Question
from evalrepo.definitions.expect import Expect
from evalrepo.definitions.rates import parse_tolerance
from evalrepo.definitions.spreadsheets.grid import Options
from evalrepo.definitions.spreadsheets.row import TOLERANCES, Row, tolerance_digits
from evalrepo.definitions.spreadsheets.spelling import Spelling
from evalrepo.definitions.spreadsheets.table import Record, read_records
from evalrepo.definitions.spreadsheets.updating import merged, replaces_reference
from evalrepo.definitions.suite import id_from_text
from evalrepo.errors import EvalrepoError, Location, Problem, raise_errors
from evalrepo.values.locales import check_locale

_IN_A_SHEET = {
    "add `type: text`": "write text in a Type column",
    "Give `expect` a `value`, `sql` or `metric`, or set `status: pending`": "Fill in the Expected answer "
    "or SQL column, or write pending in a Status column",
}


def read_questions(
    data: bytes, shown: str, options: Options, existing: Sequence[Question]
) -> tuple[list[dict[str, Any]], list[Problem]]:
    """Each question has only the keys that its row fills. With the warnings; errors are raised."""
    try:
        check_locale(options.locale or "en")
    except ValueError as error:
        raise EvalrepoError(f"--locale: {error}", fix="Name one such as en-US, de or fr-CH.") from None
    records, problems = read_records(data, shown, options)
    by_id = {each.id.casefold(): each for each in existing}
    by_text = {id_from_text(each.question): each.id for each in existing}
    ids = {number: _id(record, by_text) for number, record in records.items()}
    numeric = [
        record
        for number, record in records.items()
        if record.get("type", _expect(by_id.get(ids[number].casefold())).type or "").lower() != "text"
    ]
    spellings = {
        key: Spelling((tolerance_digits(record.get(key, "")) for record in numeric), options.locale)
        for key in ("value", *TOLERANCES)
    }
    questions, first_rows = [], dict[str, int]()
    for number, record in records.items():
        if not record:
            continue
        where, name = Location(shown, number), ids[number]
        old, row = by_id.get(name.casefold()), Row(record, where, spellings, options)
        question = {"id": name} | row.question(_expect(old))
        problems += row.problems
        if not (old or "question" in record):
            problems.append(Problem("the row has no question", where, "Fill it in, or delete the row."))
        elif (first := first_rows.setdefault(name.casefold(), number)) != number:
            problems.append(Problem(f"{name!r} is also in row {first}", where, "Give each row its own id."))
        elif old and old.id != name:
            problems.append(
                Problem(f"{name!r} differs only by case from {old.id!r}", where, "Spell them alike.")
            )
        elif all(problem.severity == "warning" for problem in row.problems):
            problems += _settle_reference(question, old, options, where)
            problems += _comments_at_risk(question, _expect(old), where)
            problems += _faults(merged(old, question), where)
        questions.append(question)
    raise_errors(problems)
    return questions, problems


def _id(record: Record, by_text: dict[str, str]) -> str:
    if "id" in record:
        return str(record["id"])
    stable = id_from_text(record.get("question", ""))
    return by_text.get(stable, stable)


def _expect(question: Question | None) -> Expect:
    return (question and question.expect) or Expect()


def _settle_reference(
    question: dict[str, Any], old: Question | None, options: Options, where: Location
) -> list[Problem]:
    if options.references == "replace" or not replaces_reference(_expect(old), question.get("expect", {})):
        return []
    if options.references == "keep":
        question["expect"] = {key: each for key, each in question["expect"].items() if key == "tolerance"}
        return []
    kind = "metric" if _expect(old).metric else "query"
    fix = "Add --references keep, or --references replace."
    return [Problem(f"the row would replace the {kind} of {question['id']!r}", where, fix)]


def _comments_at_risk(question: dict[str, Any], old: Expect, where: Location) -> Iterator[Problem]:
    new, gone = question.get("expect", {}), []
    if replaces_reference(old, new):
        gone.append("metric" if old.metric else "query")
    bounds, written = old.model_dump(mode="json").get("tolerance"), new.get("tolerance")
    if isinstance(bounds, dict) and isinstance(written, str) and parse_tolerance(written) != old.tolerance:
        gone.append("tolerance")
    for each in gone:
        message = f"the {each} of {question['id']!r} is replaced, and any comments on it may go with it"
        yield Problem(message, where, "Look over the change before you commit it.", severity="warning")


def _faults(question: dict[str, Any], where: Location) -> Iterator[Problem]:
    try:
        Question.model_validate(question)
    except ValidationError as error:
        for fault in error.errors():
            fix = fault.get("ctx", {}).get("fix") or ""
            for in_yaml, in_sheet in _IN_A_SHEET.items():
                fix = fix.replace(in_yaml, in_sheet)
            message = fault["msg"]
            if fault["type"] == "missing":
                message = f"the row has no {fault['loc'][-1]}"
            elif fault["type"] != "invalid":
                message = (
                    f"the {fault['loc'][-1]} is {fault['input']!r}, but {message[0].lower()}{message[1:]}"
                )
            yield Problem(message, where, fix or None)
