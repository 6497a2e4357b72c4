"""A run, summed up for the terminal."""

from collections.abc import Iterable, Iterator

from evalrepo.grading.metrics import Metrics, metrics_of
from evalrepo.reports.blocks import Block, Card, Grid, Heading, Items, Note
from evalrepo.reports.comparison import comparison_blocks
from evalrepo.reports.findings import GATE_WORDS, needing_attention, verdict_changes
from evalrepo.reports.run_blocks import (
    attention_blocks,
    criteria_blocks,
    gate_title,
    layer_blocks,
    run_facts,
    run_notes,
)
from evalrepo.reports.text import bold, coloured, columns, dim, one_line, plural, safe
from evalrepo.runs.run import Outline, Run


def summary(run: Run) -> Iterator[str]:
    metrics = metrics_of(run.results)
    for part in (
        attention_blocks(run),
        comparison_blocks(run.comparison) if run.comparison else (),
        layer_blocks(run, metrics),
        criteria_blocks(run),
    ):
        if lines := list(block_lines(part)):
            yield from (*lines, "")
    yield from totals(run, metrics)


def block_lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Heading(text):
                yield bold(safe(text))
            case Note(text, strong):
                yield bold(one_line(text, 500)) if strong else one_line(text, 500)
            case Items(items):
                yield from ("", *(f"  - {safe(item)}" for item in items))
            case Grid(heading, rows):
                yield from ("", *columns(heading, rows))
            case Card():
                yield from ("", *card_lines(block))


def card_lines(card: Card) -> Iterator[str]:
    notes = dim(safe(" · ".join(card.notes)))
    yield f"{coloured(card.word.upper(), card.tone)} {bold(safe(card.title))}" + (
        f"  {notes}" if card.notes else ""
    )
    yield from (labelled(label, text) for label, text in card.facts)


def labelled(label: str, text: str) -> str:
    """Lay out one fact, with its label in a column on the left."""
    return f"  {dim(label.ljust(12))} " + safe(text).strip().replace("\n", f"\n{' ' * 13}{dim('│')} ")


def totals(run: Run, metrics: Metrics | None = None) -> Iterator[str]:
    """Yield a run's heading, its scores and the gate's outcome."""
    yield f"{bold(f'Run {run.header.id}')}  {dim(one_line(' · '.join(run_notes(run)), 400))}"
    yield from (labelled(label, text) for label, text in run_facts(run, metrics or metrics_of(run.results)))
    gate = run.grading.gate
    yield coloured(gate_title(run), ("pass", "fail", None)[gate.exit_code]) + (":" if gate.reasons else "")
    yield from (f"  - {safe(reason)}" for reason in gate.reasons)


def next_steps(run: Run) -> Iterator[str]:
    if failed := next((each for each in needing_attention(run.results) if each.response), None):
        yield dim(f"See a conversation: evalrepo runs show {run.header.id} {safe(failed.case.name)}")
    if run.grading.status == "interrupted" or any(each.verdict is None for each in run.results):
        yield dim(f"Ask only for what is missing: evalrepo run --resume {run.header.id}")


def changed_verdicts(before: Run, after: Run) -> Iterator[str]:
    changes = verdict_changes(before, after)
    yield bold(f"{plural(len(changes), 'verdict')} changed") + (":" if changes else ".")
    yield from (f"  - {safe(name)}: {old} → {new}" for name, old, new in changes)


def run_list(outlines: Iterable[Outline]) -> list[str]:
    rows = [*map(_run_row, outlines)]
    if not rows:
        return ["No run was found. `evalrepo run` makes one."]
    return columns(("RUN", "KIND", "STATUS", "PASSED", "GATE", "WHERE", "COMMIT", "NOTES"), rows)


def _run_row(run: Outline) -> tuple[str | None, ...]:
    header, score = run.header, run.grading.summary.official
    notes = {
        "dirty": run.dirty,
        "filtered": header.scope.filtered,
        f"target {header.target}": header.target,
        f"{run.gradings} gradings": run.gradings > 1,
    }
    return (
        header.id,
        run.kind,
        run.grading.status,
        f"{score.passed}/{score.total}" if score.total else None,
        GATE_WORDS[run.grading.gate.exit_code],
        header.environment or header.branch,
        (header.commit or "")[:8] or None,
        ", ".join(note for note, applies in notes.items() if applies),
    )
