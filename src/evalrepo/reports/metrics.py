"""What the reports say about criteria, figures, layers and cost."""

from collections.abc import Iterator, Mapping

from evalrepo.grading.metrics import Figures, Metrics
from evalrepo.grading.spending import Spending
from evalrepo.reports.blocks import Block, Grid, Heading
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
            + f", {each.score.errors} not measured" * bool(each.score.errors),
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
        yield (
            "Figures",
            ", ".join(f"{_LABELS[name]} {_share(name, value)}" for name, value in measured.items()),
        )
    if metrics.hazards:
        yield "Hazards", f"{metrics.hazards:,}"
    if failed := sum(metrics.attribution.values()):
        yield (
            "Broke in",
            ", ".join(
                f"{layer} {count} ({count / failed:.0%})" for layer, count in metrics.attribution.items()
            ),
        )
    if spending.total is not None:
        parties = {"agent": spending.agent, "judge": spending.judge}
        parts = [f"{name} {each.cost:.4g}" for name, each in parties.items() if each.cost is not None]
        unpriced = sum(each.unpriced_calls for each in parties.values())
        yield (
            "Cost",
            f"{spending.total:.4g} ({', '.join(parts)})"
            + (f"; {unpriced:,} calls told no cost" if unpriced else ""),
        )


def _share(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if name in ("reciprocal_rank", "ndcg") else f"{int(value * 1000 + 1e-9) / 10:g}%"
