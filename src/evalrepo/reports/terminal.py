"""A run, summed up for the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator

from evalrepo.grading.gate import listed
from evalrepo.grading.results import Result
from evalrepo.reports.findings import (
    GATE_WORDS,
    MARKS,
    facts,
    needing_attention,
    score_line,
    where_run,
    word_for,
)
from evalrepo.reports.text import bold, coloured, columns, dim, one_line, plural, safe
from evalrepo.runs.run import Outline, Run

_SAME_ERROR = 3  # an outage would otherwise fill the screen with one message


def summary(run: Run) -> Iterator[str]:
    yield from attention(run)
    yield from totals(run)


def attention(run: Run) -> Iterator[str]:
    results = needing_attention(run.results)
    if not results:
        return
    yield bold(f"Needs attention ({len(results):,})")
    seen: Counter[str] = Counter()
    folded: dict[str, list[str]] = {}
    for result in results:
        if error := result.grade.outcome.error:
            seen[error] += 1
            if seen[error] > _SAME_ERROR:
                folded.setdefault(error, []).append(result.case.name)
                continue
        yield ""
        yield from result_block(result)
    for error, names in folded.items():
        yield ""
        yield f"{coloured('ERROR', None)} {len(names):,} more: {safe(listed(names, 20))}"
        yield labelled("Error", error)
    yield ""


def result_block(result: Result) -> Iterator[str]:
    case, failure = result.case, result.grade.outcome.failure
    notes = [failure, case.question.status if case.question.status != "approved" else None]
    notes.append(f"{case.path}:{case.line}" if case.path and case.line else None)
    word = coloured(word_for(result).upper(), result.verdict)
    yield f"{word} {bold(safe(case.name))}  {dim(safe(' · '.join(filter(None, notes))))}"
    for label, text in facts(result):
        yield labelled(label, text)


def labelled(label: str, text: str) -> str:
    return f"  {dim(label.ljust(12))} " + safe(text).strip().replace("\n", f"\n{' ' * 13}{dim('│')} ")


def totals(run: Run) -> Iterator[str]:
    grading, header = run.grading, run.header
    notes = [run.kind, grading.status, where_run(run)]
    notes += [f"agent {grading.agent_version}"] if grading.agent_version else []
    notes += (
        [f"grading {run.number} of {max(run.number, run.gradings)}"]
        if max(run.number, run.gradings) > 1
        else []
    )
    yield f"{bold(f'Run {header.id}')}  {dim(one_line(' · '.join(notes), 300))}"
    if grading.summary.official.total:
        yield labelled("Official", score_line(grading.summary.official))
    if grading.summary.trial.total:
        yield labelled("Trial", score_line(grading.summary.trial))
    for label, names in (
        ("Follow-up", [each.case.name for each in run.results if each.followed_up]),
        ("Flaky", [each.case.name for each in run.results if each.grade.flaky]),
    ):
        if names:
            yield labelled(label, listed(names))
    for mark, meaning in MARKS.items():
        if names := [each.case.name for each in run.results if mark in each.grade.marks]:
            yield labelled("Note", f"{listed(names)}: {meaning}")
    if (review := grading.occasion.rules.review) and review.weakened:
        yield from (
            labelled("Weakened", f"{each.evaluation or each.path}: {each.change}") for each in review.weakened
        )
        yield from (labelled("Accepted", each.reason) for each in review.accepted)
    gate = grading.gate
    word = GATE_WORDS[gate.exit_code]
    yield (
        bold("Gate ") + coloured(word, ("pass", "fail", None)[gate.exit_code]) + (":" if gate.reasons else "")
    )
    yield from (f"  - {safe(reason)}" for reason in gate.reasons)


def next_steps(run: Run) -> Iterator[str]:
    if failed := next((each for each in needing_attention(run.results) if each.response), None):
        yield dim(f"See a conversation: evalrepo runs show {run.header.id} {safe(failed.case.name)}")
    if run.grading.status != "succeeded":
        yield dim(f"Ask only for what is missing: evalrepo run --resume {run.header.id}")


def changed_verdicts(before: Run, after: Run) -> Iterator[str]:
    pairs = zip(before.results, after.results, strict=True)
    changes = [
        (new.case.name, word_for(old), word_for(new)) for old, new in pairs if word_for(old) != word_for(new)
    ]
    yield bold(f"{plural(len(changes), 'verdict')} changed") + (":" if changes else ".")
    yield from (f"  - {safe(name)}: {old} → {new}" for name, old, new in changes)


def run_list(outlines: Iterable[Outline]) -> list[str]:
    rows = [
        (
            each.header.id,
            each.kind,
            each.grading.status,
            f"{(score := each.grading.summary.official).passed}/{score.total}"
            if each.grading.summary.official.total
            else None,
            GATE_WORDS[each.grading.gate.exit_code],
            each.header.environment or each.header.branch,
            (each.header.commit or "")[:8] or None,
            ", ".join(
                note
                for note, holds in (
                    ("dirty", each.dirty),
                    ("filtered", each.header.scope.filtered),
                    (f"target {each.header.target}", each.header.target),
                    (f"{each.gradings} gradings", each.gradings > 1),
                )
                if holds
            ),
        )
        for each in outlines
    ]
    if not rows:
        return ["No run was found. `evalrepo run` makes one."]
    return columns(("RUN", "KIND", "STATUS", "PASSED", "GATE", "WHERE", "COMMIT", "NOTES"), rows)
