"""A JSON report, read back into the run that it tells of."""

import json
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evalrepo import limits
from evalrepo.definitions.case import Case
from evalrepo.definitions.files import decode, read_file
from evalrepo.errors import EvalrepoError, Location
from evalrepo.grading.evidence import Attempt
from evalrepo.grading.grade import deciding
from evalrepo.grading.overrides import with_overrides
from evalrepo.grading.results import AttemptGrade, Grade, Result
from evalrepo.runs import SCHEMA_VERSION
from evalrepo.runs.codec import from_json
from evalrepo.runs.concluding import conclude, gate_of
from evalrepo.runs.report import Report, ReportedResult
from evalrepo.runs.run import ID_PATTERN, Header, Run


def read_report(path: Path, shown: str | None = None) -> Run:
    shown = shown or str(path)
    return parse_report(read_file(path, shown, limits.REPORT_BYTES), shown)


def parse_report(data: bytes, shown: str) -> Run:
    """The scores and the gate are worked out again from the results, and must be what the report says."""
    text = decode(data, shown)
    try:
        report = from_json(Report, text)
        if report.schema_version > SCHEMA_VERSION:
            raise ValueError
        return _run(report)
    except ValueError as error:
        fix = "Give a file that `evalrepo run --output` wrote."
        raise EvalrepoError(_cause(text, error), where=Location(shown), fix=fix) from None


def _cause(text: str, error: ValueError) -> str:
    try:
        data: Any = json.loads(text)
    except (ValueError, RecursionError) as fault:
        return f"this report is not valid JSON: {fault}"
    if not (isinstance(data, dict) and isinstance(data.get("schema_version"), int)):
        return "this is not an evalrepo report: it has no schema_version"
    if data["schema_version"] > SCHEMA_VERSION:
        return f"this report has the newer schema version {data['schema_version']}; upgrade evalrepo"
    if isinstance(data.get("error"), dict):
        return f"this report holds no run, since none could start: {data['error'].get('message')}"
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"this report is malformed at {'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"this report is malformed: {error}"


def _run(report: Report) -> Run:
    told = report.run
    if not all(re.fullmatch(ID_PATTERN, each) for each in (told.id, told.graded.id)):
        raise ValueError("its id is not a run's")
    header = Header(**{field.name: getattr(told, field.name) for field in fields(Header)})
    results = [_result(each) for each in told.results]
    if len({each.case.key for each in results}) != len(results):
        raise ValueError("it holds a question twice")
    run = conclude(
        header,
        told.graded,
        results,
        None,
        interrupted=told.status == "interrupted",
        seconds=told.seconds,
        criteria=told.criteria,
    )
    grading = run.grading
    gate = gate_of(
        header, told.graded, results, grading.summary, grading.status, report.comparison, told.criteria
    )
    if (grading.summary, grading.status, gate.exit_code) != (
        told.summary,
        told.status,
        report.gate.exit_code,
    ):
        raise ValueError("its summary or its gate does not follow from its results")
    return replace(
        run,
        grading=replace(grading, gate=gate),
        number=told.grading,
        gradings=told.gradings,
        comparison=report.comparison,
    )


def _result(told: ReportedResult) -> Result:
    case = Case.model_validate(told.definition)
    grades = tuple(
        AttemptGrade(each.number, each.status, each.verdict, each.failure, each.error, each.checks)
        for each in told.attempts
    )
    if [each.number for each in grades] != list(range(1, max(len(grades), 1) + 1)):
        raise ValueError(f"the attempts of {case.name} are not numbered from 1")
    attempts = tuple(
        Attempt(
            *case.key,
            each.number,
            each.agent_status,
            each.agent_error,
            each.exchanges,
            each.judge_asked,
            each.judgments,
            each.judge_error,
            each.judge_usage,
        )
        for each in told.attempts
        if each.agent_status
    )
    result = Result(
        case, told.reference, attempts, Grade(*case.key, grades, deciding(grades), told.expected, told.marks)
    )
    result = with_overrides(result, told.overrides)
    if (case.evaluation, case.question.id, result.verdict) != (told.evaluation, told.id, told.verdict) or any(
        each.status == "ok" and not each.exchanges for each in attempts
    ):
        raise ValueError(f"the result of {case.name} does not follow from its attempts")
    return result
