"""Read a suite into the cases that a run asks, with all its problems at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalrepo.definitions import advice
from evalrepo.definitions.case import Case, SuiteTerms
from evalrepo.definitions.checking import check
from evalrepo.definitions.document import Document
from evalrepo.definitions.files import read_file
from evalrepo.definitions.suite import Suite, id_from_text, written_value
from evalrepo.errors import EvalrepoError, Problem, raise_errors
from evalrepo.values.exact import bounded


@dataclass(frozen=True)
class SuiteFile:
    suite: Suite
    cases: tuple[Case, ...]
    warnings: tuple[Problem, ...]


def check_suite_at(file: Path, shown: str, path: str | None = None) -> tuple[SuiteFile | None, list[Problem]]:
    try:
        return check_suite(read_file(file, shown), shown, path)
    except EvalrepoError as error:
        return None, [error.problem]


def read_suite(data: bytes, shown: str, path: str | None = None) -> SuiteFile:
    file, problems = check_suite(data, shown, path)
    raise_errors(problems)
    assert file  # there is none only where there are errors
    return file


def check_suite(data: bytes, shown: str, path: str | None) -> tuple[SuiteFile | None, list[Problem]]:
    """Messages name the file as `shown`. The cases keep `path`, which leads to it from the root."""
    document = Document.of(data, shown)
    suite, faults = check(Suite, document.root.data, [document])
    problems = [*document.problems, *faults, *_repeated_ids(document)]
    if suite is None or problems:
        return None, problems
    warnings = [*_unclear_percents(suite, document), *advice.cut_by_comments(document, document.root)]
    evaluation = suite.id
    cases = tuple(
        Case(
            evaluation=evaluation,
            question=each.as_question(),
            tolerance=each.tolerance(),
            suite=SuiteTerms(unit=each.unit or None),
            path=path,
            line=document.locate("questions", index).line,
        )
        for index, each in enumerate(suite.questions)
    )
    return SuiteFile(suite, cases, tuple(warnings)), warnings


def _repeated_ids(document: Document) -> Iterator[Problem]:
    data = document.root.data
    listed = data.get("questions") if isinstance(data, dict) else None
    first: dict[str, int] = {}
    for index, question in enumerate(listed if isinstance(listed, list) else []):
        if not isinstance(question, dict):
            continue
        key = "question" if question.get("id") is None else "id"
        if not isinstance(words := question.get(key), str):
            continue
        earlier = first.setdefault(words if key == "id" else id_from_text(words), index)
        if earlier != index:
            line = document.locate("questions", earlier).line
            fault = f"the id {str(words)!r} is taken" if key == "id" else "this question is repeated"
            where = document.locate("questions", index, key)
            yield Problem(f"{fault} (line {line})", where, "Give each of the two an id of its own.")


def _unclear_percents(suite: Suite, document: Document) -> Iterator[Problem]:
    for index, each in enumerate(suite.questions):
        if each.is_bare_percent and (amount := bounded(each.expected_answer)) and amount.copy_abs() >= 1:
            yield Problem(
                f"the percent {each.expected_answer} is read as {written_value(each.trusted())}",
                document.locate("questions", index, "expected_answer"),
                "Write it with a % sign to leave no doubt.",
                "warning",
            )
