"""What the reports say about a run, in the order of what matters most."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from evalrepo.grading.gate import listed
from evalrepo.grading.metrics import Figures, Metrics, Spending, metrics_of
from evalrepo.grading.results import Result
from evalrepo.reports.blocks import Block, Card, Grid, Heading, Items, Note
from evalrepo.reports.comparison import flip_blocks, rate_blocks
from evalrepo.reports.findings import (
    GATE_WORDS,
    MARKS,
    facts,
    needing_attention,
    run_location,
    score_line,
    verdict_word,
)
from evalrepo.runs.run import Run

_LABELS = {
    "groundedness": "Grounded",
    "citation_validity": "Valid citations",
    "should": "Should",
    "tool_selection": "Right tools",
    "argument_validity": "Valid arguments",
    "recall": "Recall",
    "precision": "Precision",
    "reciprocal_rank": "Reciprocal rank",
    "ndcg": "nDCG",
}
_SAME_ERROR = 3  # an outage would otherwise fill the page with one message


def criteria_blocks(run: Run) -> Iterator[Block]:
    if criteria := run.grading.criteria:
        rows: list[tuple[str, ...]] = [
            (
                each.name,
                each.evaluation,
                each.status + ("" if each.blocking else " (informational)"),
                "; ".join(filter(None, (each.value, each.note))),
            )
            for each in criteria
        ]
        yield Heading("Criteria")
        yield Grid(("Criterion", "Evaluation", "Result", "Value"), rows)


def figure_blocks(title: str, figures: Mapping[str, Figures]) -> Iterator[Block]:
    shown = [name for name in _LABELS if any(getattr(each, name) is not None for each in figures.values())]
    rows = [
        (
            label,
            f"{each.score.passed}/{each.score.total}"
            + (f", {each.score.errors} not measured" if each.score.errors else ""),
            each.score.rate,
            *(_share(name, getattr(each, name)) for name in shown),
        )
        for label, each in figures.items()
    ]
    yield Heading(f"By {title.lower()}")
    yield Grid((title, "Passed", "Accuracy", *map(_LABELS.__getitem__, shown)), rows)


def metric_facts(metrics: Metrics, spending: Spending) -> Iterator[tuple[str, str]]:
    measured = {name: value for name in _LABELS if (value := getattr(metrics.overall, name)) is not None}
    if measured:
        parts = [f"{_LABELS[name]} {_share(name, value)}" for name, value in measured.items()]
        yield "Figures", ", ".join(parts)
    if metrics.hazards:
        yield "Hazards", f"{metrics.hazards:,}"
    if failed := sum(metrics.attribution.values()):
        parts = [f"{layer} {count} ({count / failed:.0%})" for layer, count in metrics.attribution.items()]
        yield "Broke in", ", ".join(parts)
    if spending.total is not None:
        parties = {"agent": spending.agent, "judge": spending.judge}
        parts = [f"{name} {each.cost:.4g}" for name, each in parties.items() if each.cost is not None]
        unpriced = sum(each.unpriced_calls for each in parties.values())
        note = f"; {unpriced:,} calls told no cost" if unpriced else ""
        yield "Cost", f"{spending.total:.4g} ({', '.join(parts)}){note}"


def _share(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if name in ("reciprocal_rank", "ndcg") else f"{int(value * 1000 + 1e-9) / 10:g}%"


def gate_title(run: Run) -> str:
    gate = run.grading.gate
    if gate.passed and (shard := run.header.shard):
        return f"Shard {shard.index} of {shard.count} was measured; the gate is decided when the shards are joined"
    return f"Gate {GATE_WORDS[gate.exit_code]}"


def run_notes(run: Run) -> list[str]:
    grading = run.grading
    notes = [run.kind, grading.status, run_location(run)]
    notes += ["unstable"] if grading.unstable else []
    notes += [f"agent {grading.agent_version}"] if grading.agent_version else []
    return notes + ([f"grading {run.number} of {run.gradings}"] if run.gradings > 1 else [])


def run_facts(run: Run, metrics: Metrics) -> Iterator[tuple[str, str]]:
    summary = run.grading.summary
    for label, score in (("Official", summary.official), ("Trial", summary.trial)):
        if score.total:
            yield label, score_line(score)
    yield from metric_facts(metrics, run.grading.spending)
    if judge := run.grading.occasion.judge:
        yield "Judge", str(judge)
    for label, names in (
        ("Overridden", [each.case.name for each in run.results if each.grade.overrides]),
        ("Follow-up", [each.case.name for each in run.results if each.followed_up]),
        ("Flaky", [each.case.name for each in run.results if each.grade.flaky]),
    ):
        if names:
            yield label, listed(names)
    for mark, meaning in MARKS.items():
        if names := [each.case.name for each in run.results if mark in each.grade.marks]:
            yield "Note", f"{listed(names)}: {meaning}"
    if (fingerprint := run.grading.occasion.fingerprint) and fingerprint.after is None:
        yield "Note", "The fingerprint was not read again, so the knowledge base may have moved unseen."
    if (review := run.grading.occasion.rules.review) and review.weakened:
        # The reasons first: a long list may be cut short.
        yield from (("Accepted", each.reason) for each in review.accepted)
        yield from (
            ("Weakened", f"{each.evaluation or each.path}: {each.change}") for each in review.weakened
        )


def result_card(result: Result) -> Card:
    case = result.case
    notes = (
        result.grade.outcome.failure,
        case.question.status if case.question.status != "approved" else None,
        f"{case.path}:{case.line}" if case.path and case.line else None,
    )
    link = result.url if re.fullmatch(r"https?://[^\s\x00-\x1f]+", result.url or "", re.I) else None
    return Card(
        verdict_word(result), result.verdict, case.name, tuple(filter(None, notes)), facts(result), link
    )


def attention_blocks(run: Run) -> Iterator[Block]:
    """Yield a card for each failure and error. Repeats of one error share a card."""
    if not (results := needing_attention(run.results)):
        return
    yield Heading(f"Needs attention ({len(results):,})")
    seen: Counter[str] = Counter()
    folded: dict[str, list[str]] = defaultdict(list)
    for result in results:
        seen[error := result.grade.outcome.error or ""] += 1
        if error and seen[error] > _SAME_ERROR:
            folded[error].append(result.case.name)
        else:
            yield result_card(result)
    for error, names in folded.items():
        yield Card(
            "error", None, f"{len(names):,} more", (), [("Questions", listed(names, 20)), ("Error", error)]
        )


def page_blocks(run: Run) -> Iterator[Block]:
    """Yield a run's whole report, for a page that is read from the top under the gate's title."""
    metrics = metrics_of(run.results)
    if reasons := run.grading.gate.reasons:
        yield Items([reason[0].upper() + reason[1:] for reason in reasons])
    yield Note(f"Run {run.header.id} · {' · '.join(run_notes(run))}")
    yield Items([f"{label}: {text}" for label, text in run_facts(run, metrics)])
    yield from criteria_blocks(run)
    if run.comparison:
        yield from flip_blocks(run.comparison)
    yield from attention_blocks(run)
    if run.comparison and (rates := list(rate_blocks(run.comparison))):
        yield Heading("Change from the baseline")
        yield from rates
    yield from layer_blocks(run, metrics)
    yield from tag_blocks(metrics)


def layer_blocks(run: Run, metrics: Metrics) -> Iterator[Block]:
    if run.header.scope.layer != "e2e" and metrics.by_layer:
        yield from figure_blocks("Layer", metrics.by_layer)


def tag_blocks(metrics: Metrics) -> Iterator[Block]:
    if metrics.by_tag:
        yield from figure_blocks("Tag", metrics.by_tag)
