"""Questions from `metrics/`, with no model: each metric by the months and dimensions that the data has."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import islice

from evalrepo.answers.table import Table
from evalrepo.answers.values import DEFAULT_TOLERANCE, Trusted
from evalrepo.authoring.drafting import Draft, Known, interleave, without_empty
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Case
from evalrepo.evaluations.evaluation import Question
from evalrepo.evaluations.expect import Expect
from evalrepo.evaluations.metric import Metric, MetricQuery
from evalrepo.formats.portable import as_typed
from evalrepo.grading.checks.value import trusted_answer
from evalrepo.grading.evidence import Reference
from evalrepo.runs.queries import Queries, open_queries
from evalrepo.runs.source import Source
from evalrepo.warehouses.metrics import columns_query

_MOST_VALUES = 12  # a column with more is no dimension that people ask by
_MOST_COLUMNS = 40
_MONTHS = 24
_TRIES_FOR_EACH = 5


def from_metrics(source: Source, count: int) -> tuple[list[Draft], list[str]]:
    """The drafts, and notes on the metrics that gave none."""
    catalog, settings = source.catalog, source.settings()
    known, notes, metrics = Known.of(catalog), [], {}
    for name in catalog.metric_folder.paths:
        metric, problems = catalog.check_metric(name)
        if metric and not metric.provider:
            metrics[name] = metric
        else:
            notes.append(
                f"{name} is left out: {problems[0].message if problems else 'only its provider knows its dimensions'}."
            )
    if not metrics:
        raise EvalrepoError("there is no metric to generate from", fix="Define one in metrics/<name>.yaml.")
    precedents = {
        case.expect.metric.name: case
        for file in catalog.evaluations()
        for case in file.cases
        if case.expect.metric and not case.expect.metric.by
    }
    drafts: list[Draft] = []
    with open_queries(source, settings) as queries:
        offers = [_queries_of(name, metric, queries, notes) for name, metric in metrics.items()]
        fresh = (
            case
            for query in interleave(offers)
            if (case := _case(query, metrics[query.name], precedents.get(query.name))).query_key
            not in known.queries
            and not known.asks(case.question.question)
        )
        for case in islice(fresh, count * _TRIES_FOR_EACH):
            trusted = trusted_answer(case, Reference("", queries.read(case), ""))
            if isinstance(trusted, Trusted) and trusted.value != 0:  # a slice with no data tests nothing
                known.add(case.question.question)
                drafts.append(_draft(case))
            if len(drafts) == count:
                break
    if not drafts and len(notes) == len(catalog.metric_folder.paths):
        raise EvalrepoError(f"no metric could be read: {notes[0].rstrip('.')}")
    return drafts, notes


def _queries_of(name: str, metric: Metric, queries: Queries, notes: list[str]) -> Iterator[MetricQuery]:
    """The queries to offer: a month's total, then one slice of it, and so on; the remaining slices come last."""

    def read(measure: str, by: tuple[str, ...] = ()) -> Table:
        result = queries.read(
            _case(MetricQuery(name=name, by=by), metric.model_copy(update={"measure": measure}), None)
        )
        if result.table is None:
            raise EvalrepoError(result.error or "")
        return result.table

    try:
        periods = (
            _months(*(read(f"{end}({metric.time})").rows[0][0] for end in ("min", "max")))
            if metric.time
            else [{}]
        )
        listed = queries.run(columns_query(metric, queries.warehouse().dialect)).table
    except EvalrepoError as error:
        notes.append(f"{name} is left out: {error.problem.message}")
        return
    used = set(re.findall(r"\w+", f"{metric.measure} {metric.filter} {metric.time}".casefold()))
    by_column = []
    for column in (listed.columns if listed else ())[:_MOST_COLUMNS]:
        with suppress(EvalrepoError):
            if (
                column.casefold() not in used
                and column.isidentifier()
                and 1 < int(read(f"count(distinct {column})").rows[0][0] or 0) <= _MOST_VALUES
            ):
                values = read("count(*)", (column,))
                by_column.append(
                    [{column: row[0]} for row in values.rows if row[0] and values.kinds[0] == "text"]
                )
    slices = list(interleave(by_column))
    for turn in range(max(len(slices), 1)):
        for place, period in enumerate(periods):
            if turn == 0:
                yield MetricQuery.model_validate({"name": name, **period})
            if slices:
                yield MetricQuery.model_validate(
                    {"name": name, "where": slices[(place + turn) % len(slices)], **period}
                )


def _months(first: str | None, last: str | None) -> list[dict[str, date]]:
    """The months between two days, newest first."""
    try:
        low, high = (
            day.year * 12 + day.month - 1
            for day in (date.fromisoformat((each or "")[:10]) for each in (first, last))
        )
    except ValueError:
        raise EvalrepoError("its time column holds no dates") from None
    months = ((index // 12, index % 12 + 1) for index in range(high, max(low, high - _MONTHS + 1) - 1, -1))
    return [{"start": date(*month, 1), "end": date(*month, monthrange(*month)[1])} for month in months]


def _case(query: MetricQuery, metric: Metric, precedent: Case | None) -> Case:
    """A question for the query. `precedent`, one on the same metric, gives its type, unit, tolerance and tags."""
    text = f"What was {_subject(query.name, metric, precedent)}"
    text += f" in {query.start:%B %Y}" if query.start else ""
    text += "".join(f" for {column.replace('_', ' ')} {value}" for column, value in query.where.items())
    inherited = precedent.expect.model_dump(include={"type", "unit", "scale"}) if precedent else {}
    expect = Expect.model_construct(
        metric=query, tolerance=precedent.tolerance if precedent else None, **inherited
    )
    question = Question.model_construct(
        id="draft", question=f"{text}?", expect=expect, tags=precedent.question.tags if precedent else ()
    )
    return Case.model_construct(evaluation="", question=question, tolerance=DEFAULT_TOLERANCE, metric=metric)


def _subject(name: str, metric: Metric, precedent: Case | None) -> str:
    """The metric in words: “the number of completed orders”, but “order count” and “net revenue”."""
    words = re.sub(r"[_.-]+", " ", name)
    counts = _is_count(metric) or (precedent and precedent.expect.type == "count")
    said = re.search(r"\b(count|num|number|rate|ratio|share|per|average|avg)\b", words, re.I)
    return f"the number of {words}" if counts and not said else words


def _is_count(metric: Metric) -> bool:
    """Whether the measure is one count, and not a ratio of counts."""
    return bool(re.fullmatch(r"\s*count(_?if)?\s*\([^/]*\)\s*", metric.measure, re.I))


def _draft(case: Case) -> Draft:
    assert case.expect.metric and case.metric
    expect = {"metric": case.expect.metric.model_dump(exclude_defaults=True)}
    expect |= as_typed(case.expect.model_dump(mode="json", include={"type", "unit", "scale", "tolerance"}))
    if expect["tolerance"] is None:
        expect["tolerance"] = as_typed("0" if _is_count(case.metric) else "0.5%")
    source = f"metrics/{case.expect.metric.name}"
    return without_empty(
        {
            "question": case.question.question,
            "status": "pending",
            "tags": case.question.tags,
            "source": source,
            "expect": expect,
        }
    )
