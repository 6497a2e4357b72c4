"""Group failures by cause, and propose a fix for each group: by rules, or else by asking a model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_CEILING, Context, Decimal

from pydantic import BaseModel

from evalrepo.answers.exact import brief
from evalrepo.authoring.assistant import Assistant
from evalrepo.diagnosis.causes import Finding, classify
from evalrepo.diagnosis.fixes import Cause, Fix, Patch, is_allowed, patch_for
from evalrepo.errors import EvalrepoError
from evalrepo.grading.results import Result
from evalrepo.names import digest
from evalrepo.runs.run import Run
from evalrepo.runs.source import Source

_FILE_CHARACTERS = 60_000  # for all that the model is shown
_EXAMPLES = 5
_TASK = """You find out why an AI agent failed some test questions, which seem to share one cause.
`guess` is what rules made of the evidence. Give the cause, and advice that is specific, in one or two sentences.
If one small edit to one of `files` would fix it, give that file's `path`, the exact `old` text, which must occur \
once in it, and the `new` text; else leave those three empty. Never copy an expected answer into a file."""


class Opinion(BaseModel):
    cause: Cause
    advice: str
    path: str = ""
    old: str = ""
    new: str = ""


def agent_files(source: Source) -> dict[str, str]:
    """The text of each file that a fix may patch."""
    settings, files = source.settings(), {}
    for path in source.repository.tracked_paths():
        with suppress(UnicodeDecodeError, EvalrepoError):
            if is_allowed(path, settings) and (data := source.catalog.files.read(path)) is not None:
                files[path] = data.decode()
    return files


def group_failures(
    failed: Sequence[Result], files: dict[str, str]
) -> Iterator[tuple[Finding, list[Result], Patch | None]]:
    """The groups, largest first. A wrong definition's group also takes unexplained failures that use it."""
    groups: dict[Finding, list[Result]] = defaultdict(list)
    for result in failed:
        groups[classify(result)].append(result)
    found = {each: patch_for(some, files) for each, some in groups.items() if each.cause == "ontology_gap"}
    for finding, wrong in ((each, patched[1]) for each, patched in found.items() if patched):
        for other in [
            each for each in groups if each.cause in ("generation", "ontology_gap") and not found.get(each)
        ]:
            for result in [
                each for each in groups[other] if each.response and wrong.search(each.response.sql or "")
            ]:
                groups[other].remove(result)
                groups[finding].append(result)
    for finding, results in sorted(groups.items(), key=lambda group: -len(group[1])):
        if results:
            yield finding, results, patched[0] if (patched := found.get(finding)) else None


def fix_by_rules(run: Run, finding: Finding, results: Sequence[Result], patch: Patch | None) -> Fix:
    questions = tuple(each.case.name for each in results)
    name = digest([run.header.id, finding.evidence, questions])[:8]
    fix = Fix(name, run.header.id, finding.cause, finding.evidence, finding.advice, questions, patch)
    if fix.cause == "checker_too_strict":
        return replace(fix, tolerance=_wide_enough(results[0]), weakens=True)
    return fix


def _wide_enough(result: Result) -> str | None:
    """A tolerance that lets the result pass. It adds a margin, since the difference is known to three digits."""
    gap = next(filter(None, (check.relative_difference for check in result.grade.outcome.checks)), None)
    return (
        gap
        and f"{brief(Context(prec=1, rounding=ROUND_CEILING).multiply(abs(Decimal(gap)), Decimal('1.01')))}%"
    )


def fix_by_model(
    assistant: Assistant,
    fix: Fix,
    results: Sequence[Result],
    files: dict[str, str],
    source: Source,
    notes: list[str],
) -> Fix:
    shown, room = {}, _FILE_CHARACTERS
    for path, text in sorted(files.items(), key=lambda item: len(item[1])):
        if (room := room - len(text)) >= 0:
            shown[path] = text
    failures = [
        {
            "question": each.case.question.question,
            "answer": each.response.answer[:4000] if each.response else None,
            "sql": each.response.sql if each.response else None,
            "trusted_sql": each.reference.result.sql if each.reference else None,
            "checks": [
                check.message or check.failure for check in each.grade.outcome.checks if check.failure
            ],
            "visible": each.grade.explanations,
        }
        for each in results[:_EXAMPLES]
    ]
    try:
        opinion = assistant.ask(_TASK, {"guess": fix.cause, "failures": failures, "files": shown}, Opinion)
        fix = replace(
            fix,
            cause=opinion.cause,
            advice=opinion.advice,
            by_model=True,
            weakens=fix.weakens or opinion.cause == "checker_too_strict",
        )
        if opinion.path:
            patch = Patch(opinion.path, opinion.old, opinion.new)
            patch.applied(source.catalog.files, source.settings())
            fix = replace(fix, patch=patch)
    except EvalrepoError as error:
        notes.append(f"For {fix.id}, the model's proposal was not used: {error}")
    return fix
