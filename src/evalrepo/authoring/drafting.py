"""Make a new question from its parts, and say what may be wrong with it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeVar

from evalrepo.answers.table import Table
from evalrepo.answers.trusted import trusted_text
from evalrepo.authoring.proposal import Draft
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Case
from evalrepo.evaluations.catalog import Catalog, EvaluationFile
from evalrepo.formats.portable import as_typed
from evalrepo.grading.phrases import normal
from evalrepo.grading.results import Unmeasured
from evalrepo.grading.trusted import shape, trusted_answer
from evalrepo.runs.queries import read_references
from evalrepo.runs.source import Source

_FILLER = re.compile("an?|did|do|does|for|how|in|is|many|much|of|our|s|the|was|we|were|what")
_ID_WORDS = 7
_TOLERANCE = re.compile(r"((?P<relative>\S+) or )?(±|\+/?-) ?(?P<absolute>.+)")
_MOVING = re.compile(
    r"\b((last|this|past|previous|current|next) (\d+ )?(day|week|month|quarter|year)s?"
    r"|today|yesterday|currently|now|so far|to date|[ymq]td|latest)\b",
    re.I,
)
_PERIOD = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)|\bFY ?\d\d\b|\b(ever|all time)\b", re.I)


@dataclass
class Known:
    """What a repository asks already, so that nothing is repeated."""

    texts: set[str] = field(default_factory=set)
    queries: set[str | None] = field(default_factory=set)
    ids: set[str] = field(default_factory=set)  # in the evaluation that is added to

    @classmethod
    def of(cls, catalog: Catalog, evaluation_id: str) -> "Known":
        """Rejected and archived questions count, or they would be proposed again."""
        cases = [case for file in catalog.evaluations() for case in file.cases]
        ids = {case.question.id.casefold() for case in cases if case.evaluation == evaluation_id}
        return cls({_gist(case.question.question) for case in cases}, {case.query_key for case in cases}, ids)

    def asks(self, question: str) -> bool:
        return _gist(question) in self.texts

    def claim(self, question: str) -> str:
        """Note a new question, and give it a readable id that is free."""
        self.texts.add(_gist(question))
        words = [word for word in re.findall(r"[^\W_]+", normal(question)) if not _FILLER.fullmatch(word)]
        name = stem = "-".join(words[:_ID_WORDS])[:80] or "question"
        number = 1
        while name in self.ids:
            name = f"{stem}-{(number := number + 1)}"
        self.ids.add(name)
        return name


def _gist(question: str) -> str:
    return " ".join(re.findall(r"\w+|[<>=+#%$€£]", normal(question)))


def tidy(tree: Mapping[str, Any]) -> Draft:
    """Without what was left empty."""
    items = ((key, tidy(each) if isinstance(each, Mapping) else each) for key, each in tree.items())
    return {
        key: list(each) if isinstance(each, tuple) else each
        for key, each in items
        if each not in (None, "", (), [], {})
    }


def expectation(
    *,
    value: str | None = None,
    sql: str | None = None,
    metric: str | None = None,
    start: str | None = None,
    end: str | None = None,
    where: Iterable[str] = (),
    type: str | None = None,
    unit: str | None = None,
    tolerance: str | None = None,
    facts: Sequence[str] = (),
) -> Draft:
    """An `expect` block from what a person typed. Each of `where` is `column=value`."""
    filters: dict[str, list[Any]] = {}
    for each in where:
        column, equals, wanted = each.partition("=")
        if not (equals and column.strip()):
            raise EvalrepoError(f"{each!r} is not a filter", fix="Write it as region=EMEA.")
        filters.setdefault(column.strip(), []).append(as_typed(wanted.strip()))
    if not metric and (start or end or filters):
        raise EvalrepoError("a period and filters belong to a metric", fix="Name the metric too.")
    query = {"name": metric, "start": as_typed(start), "end": as_typed(end)}
    query["where"] = {column: some[0] if len(some) == 1 else some for column, some in filters.items()}
    trusted = {"value": as_typed(value, type), "sql": sql, "metric": query}
    return tidy(
        trusted | {"type": type, "unit": unit, "tolerance": tolerance_of(tolerance), "facts": tuple(facts)}
    )


def tolerance_of(typed: str | None) -> Any:
    """From `0`, `0.5%`, `±0.01` (or `+-0.01`), or `0.5% or ±0.01`."""
    if not (match := _TOLERANCE.fullmatch(typed or "")):
        return as_typed(typed)
    return tidy({"relative": as_typed(match["relative"]), "absolute": as_typed(match["absolute"])})


def tolerance_words(written: str | Mapping[str, Any]) -> str:
    """The other way round."""
    if isinstance(written, str):
        return written
    return " or ".join(
        f"{sign}{written[key]}" for key, sign in (("relative", ""), ("absolute", "±")) if key in written
    )


def notes_on(file: EvaluationFile, case: Case) -> list[str]:
    own = (each for each in file.warnings if each.where and each.where.line == case.line)
    return [*nudges(case), *(f"{each.message}. {each.fix}" for each in own)]


def nudges(case: Case) -> Iterator[str]:
    expect, text = case.expect, case.question.question
    if not expect.has_trusted_answer:
        return
    fixed = expect.value is not None or bool(expect.metric and (expect.metric.start or expect.metric.end))
    if moving := _MOVING.search(text):
        if fixed:
            yield f"“{moving[0]}” moves with the calendar, and this trusted answer does not. Name the period instead."
    elif not _PERIOD.search(text):
        yield "The question names no period, so the agent may choose one, and the answer may change with new data."


def preview(source: Source, case: Case) -> str | None:
    """The trusted answer as it would be graded. It runs the query, and raises where that gives none."""
    references = read_references(source, None, [case], {})
    trusted = trusted_answer(case, references.get(case.query_key or ""))
    if isinstance(trusted, Unmeasured):
        raise EvalrepoError(trusted.error.rstrip("."))
    if trusted is None:
        return None
    return shape(trusted) if isinstance(trusted, Table) else trusted_text(trusted)


T = TypeVar("T")


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    return (each for turn in zip_longest(*groups) for each in turn if each is not None)
