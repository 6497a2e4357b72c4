"""What the reports say about drafts, coverage, fixes and drift."""

from collections.abc import Iterator, Sequence

from evalrepo.curation.coverage import Coverage
from evalrepo.curation.diagnosis import Diagnosis
from evalrepo.curation.drift_log import Signal
from evalrepo.curation.fixes import Fix
from evalrepo.grading.gate import listed
from evalrepo.reports.blocks import Block, Card, Grid, Heading, Items, Note
from evalrepo.reports.text import plural


def coverage_blocks(coverage: Coverage) -> Iterator[Block]:
    yield Heading("Official questions, and the share whose last result passed")
    rows = [
        (topic, *(cell.words if (cell := coverage.cell(unit, topic)) else "-" for unit in coverage.units))
        for topic in coverage.topics
    ]
    yield Grid(("topic \\ bu", *coverage.units), rows)
    gaps = {"Metrics": coverage.uncovered_metrics, "Documents": coverage.uncovered_documents}
    yield Items(
        [f"{what} that no question covers: {listed(names, 50) or 'none'}" for what, names in gaps.items()]
    )


def diagnosis_blocks(diagnosis: Diagnosis) -> Iterator[Block]:
    failures = sum(len(fix.questions) for fix in diagnosis.fixes)
    yield Heading(f"{plural(failures, 'failure')}, with {plural(len(diagnosis.fixes), 'cause')}")
    yield from map(fix_card, diagnosis.fixes)
    if diagnosis.notes:
        yield Items(diagnosis.notes)


def fix_card(fix: Fix) -> Card:
    facts = [("Questions", listed(fix.questions, 10)), ("Evidence", fix.evidence), ("Advice", fix.advice)]
    if fix.patch:
        facts.append(("Patch", "\n".join(fix.patch.lines)))
    if fix.tolerance:
        facts.append(("Change", f"Widen the tolerance to {fix.tolerance}."))
    if trial := fix.trial:
        facts.append(("Tried in", f"{trial.environment}, by run {trial.run}"))
        facts.append(
            (
                "Helped",
                f"{len(trial.helped)} of {len(fix.questions)}"
                + (f"; not {listed(trial.unhelped)}" if trial.unhelped else ""),
            )
        )
        facts.append(("Broke", listed(trial.broke, 10) or "nothing"))
    elif fix.status == "queued" and (fix.patch or fix.tolerance):
        facts.append(("To try it", f"evalrepo fixes approve {fix.id}"))
    notes = (fix.status, *["weakens an expectation"] * fix.weakens, *["proposed by a model"] * fix.by_model)
    return Card(fix.cause.replace("_", " "), None, f"fix {fix.id}", notes, facts)


def signal_word(signal: Signal) -> str:
    return "ALERT" if signal.alert else {True: "breach", False: "ok", None: "not measured"}[signal.breached]


def drift_blocks(signals: Sequence[Signal], notes: Sequence[str] = ()) -> Iterator[Block]:
    rows: list[tuple[str, ...]] = [
        (
            each.name,
            "-" if each.value is None else f"{each.value:.4g}",
            signal_word(each),
            str(each.in_a_row),
            each.note,
        )
        for each in signals
    ]
    yield (
        Grid(("Drift", "Value", "State", "Breaches in a row", "Note"), rows)
        if rows
        else Note("There has been no check yet.")
    )
    yield from map(Note, notes)
