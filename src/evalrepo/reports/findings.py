"""What every report says about a result, before any of them formats it."""

from collections.abc import Iterable, Iterator

from evalrepo.answers.tables.difference import TableDifference
from evalrepo.evaluations.evaluation import RUNNABLE
from evalrepo.grading.results import Check, Result, Score
from evalrepo.reports.text import clip
from evalrepo.runs.run import Outline, Run

GATE_WORDS = ("passed", "failed", "not measured")  # by exit code
MARKS = {
    "question_changed": "The question has changed since it was asked, so its earlier grade stands.",
    "question_removed": "The question has been removed, so its earlier grade stands.",
    "reference_late": "The trusted value was read later than the answer; the data may have moved.",
    "unstable": "The data moved while the agent answered, so a mismatch is not called a regression.",
    "unconfirmed": "The trusted query could not be read again, so the data may have moved unseen.",
}
_ROWS = 5
_SOURCES = {"value": "the response's value", "table": "the response's table", "sql": "the agent's SQL"}


def needing_attention(results: Iterable[Result]) -> list[Result]:
    """Failures and errors: official before trial, golden first, wrong before unmeasured."""
    found = [each for each in results if each.verdict != "pass" and each.case.question.status in RUNNABLE]

    def urgency(result: Result) -> tuple[bool, bool, bool]:
        return not result.case.official, result.verdict is None, result.case.question.status != "golden"

    return sorted(found, key=urgency)


def verdict_word(result: Result) -> str:
    """The result's verdict, or else `error` or `timeout`."""
    return result.verdict or result.grade.outcome.status


def verdict_changes(before: Run, after: Run) -> list[tuple[str, str, str]]:
    """List the questions that changed between two gradings of a run, each with its old and new verdict."""
    pairs = zip(before.results, after.results, strict=True)
    return [
        (new.case.name, verdict_word(old), verdict_word(new))
        for old, new in pairs
        if verdict_word(old) != verdict_word(new)
    ]


def facts(result: Result) -> list[tuple[str, str]]:
    """Labelled, unescaped lines that explain a verdict."""
    outcome, response = result.grade.outcome, result.response
    lines = [("Question", result.case.question.question)]
    if outcome.error:
        lines += [("Expected", result.grade.expected or ""), ("Error", outcome.error)]
    for check in outcome.checks:
        if check.name in ("value", "table"):
            lines += _check_facts(check)
        elif check.verdict == "fail":
            note = "" if check.decides else " (scored only)"
            lines.append((check.name.replace("_", " ").capitalize(), (check.message or "") + note))
    lines.append(("Broke in", result.grade.attribution or ""))
    was = result.grade.original.verdict or result.grade.original.status
    for each in result.grade.overrides:
        about = f"“{each.claim}”" if each.claim else f"the verdict, which was {was},"
        lines.append(("Override", f"{each.by} set {about} to {each.verdict} at {each.at}: {each.reason}"))
    lines += [("Visible", explanation) for explanation in result.grade.explanations]
    if response and outcome.verdict != "pass":
        lines.append(("Answer", clip(response.answer, 300)))
    if len(attempts := result.grade.attempts) > 1:
        words = ", ".join(attempt.verdict or attempt.status for attempt in attempts)
        lines.append(("Attempts", f"{words} (flaky)" if result.grade.flaky else words))
    if result.followed_up:
        lines.append(("Note", "The agent needed the follow-up."))
    lines += [("Note", MARKS.get(mark, mark)) for mark in result.grade.marks]
    lines.append(("Conversation", result.url or ""))
    return [(label, text) for label, text in lines if text]


def headline(result: Result) -> str:
    """The verdict's cause in one line."""
    outcome = result.grade.outcome
    check = next((each for each in outcome.checks if each.verdict == "fail" and each.decides), None)
    if check is None or outcome.error:
        return outcome.error or verdict_word(result)
    if check.message:
        return check.message
    return f"expected {_amount(check, check.expected)}, observed {_amount(check, check.observed)}"


def _check_facts(check: Check) -> list[tuple[str, str]]:
    difference = ""
    if check.difference is not None:
        unit = {"date": " days", "percent": " points"}.get(check.type or "", "")
        difference = _signed(check.difference) + unit
        difference += f" ({_signed(check.relative_difference)}%)" if check.relative_difference else ""
    origin = f", {_SOURCES[check.source]}" if check.source in _SOURCES else ""
    return [
        ("Expected", _amount(check, check.expected)),
        ("Observed", _amount(check, check.observed, unit=check.failure != "wrong_unit")),
        ("Difference", difference),
        ("Tolerance", check.tolerance or ""),
        ("Read from", f"“{check.words}”{origin}" if check.words else ""),
        ("Why" if check.failure else "Note", check.message or ""),
        *(_table_facts(check.table) if check.table else ()),
    ]


def _table_facts(table: TableDifference) -> Iterator[tuple[str, str]]:
    def row(cells: Iterable[str | None]) -> str:
        return clip(" | ".join("NULL" if cell is None else cell for cell in cells))

    if table.outcome == "wrong_rows":
        yield "Columns", row(table.columns) if any(table.columns) else ""
    yield from (("Missing row", row(each)) for each in table.missing[:_ROWS])
    yield from (("Extra row", row(each)) for each in table.extra[:_ROWS])
    yield from (
        ("Differs", f"{row(each.observed)}, expected {row(each.expected)}")
        for each in table.differing[:_ROWS]
    )


def _amount(check: Check, text: str | None, *, unit: bool = True) -> str:
    if text is None or not unit:
        return text or ""
    if check.unit:
        return f"{text} {check.unit}" if check.unit.isalpha() else f"{check.unit}{text}"
    return f"{text}%" if check.type == "percent" else text


def _signed(number: str) -> str:
    return number if number.startswith("-") or not number.strip("0.") else f"+{number}"


def score_line(score: Score) -> str:
    line = f"{score.passed:,} of {score.total:,} passed ({score.rate})"
    if score.failed:
        line += f", {score.failed:,} failed"
    return line + (f", {score.errors:,} not measured" if score.errors else "")


def run_location(run: Outline) -> str:
    """Say where a run was made, as in `production at 1a2b3c4d, with uncommitted changes`."""
    header = run.header
    place = header.environment or (f"branch {header.branch}" if header.branch else "a detached checkout")
    place += f" at {header.commit[:8]}" if header.commit else ""
    place += ", with uncommitted changes" if header.dirty else ""
    graded = run.grading.occasion
    place += ", resumed on other files" if graded.mixed else ""
    if graded.reason != "run" and (graded.commit, graded.dirty) != (header.commit, header.dirty):
        place += f", regraded on {graded.branch or 'the files'} at {(graded.commit or 'no commit')[:8]}"
        place += " with uncommitted changes" if graded.dirty else ""
    return place + (f", on target {header.target}" if header.target else "")
