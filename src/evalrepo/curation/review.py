"""Find questions by what people know of them, and move them between statuses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from evalrepo.curation.proposal import Proposal, propose
from evalrepo.definitions.case import Case, Key
from evalrepo.definitions.catalog import Catalog
from evalrepo.definitions.editing.editor import Set
from evalrepo.definitions.evaluation import QuestionStatus

_DIFFICULTIES = ("easy", "medium", "hard")
_RESULTS = ("fail", "error", "pass", "none")


@dataclass(frozen=True, slots=True)
class Track:
    """What the stored runs say of a question. Its flags:

    ready      a trial question passed three times running
    stale      it has been in trial for over a week
    candidate  it regressed in a scheduled run, and may deserve to be golden
    """

    last_result: str | None = None  # pass, fail or error
    last_run: str | None = None
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Filter:
    """A question must match each field that is given, in one of its values."""

    statuses: Sequence[str] = ()
    tags: Sequence[str] = ()
    categories: Sequence[str] = ()
    difficulties: Sequence[str] = ()
    sources: Sequence[str] = ()  # a part of its source
    results: Sequence[str] = ()  # pass, fail, error or none
    flags: Sequence[str] = ()
    search: str | None = None  # a part of its id or its text

    @property
    def given(self) -> bool:
        return any(vars(self).values())

    @property
    def needs_runs(self) -> bool:
        return bool(self.results or self.flags)

    def matches(self, case: Case, track: Track) -> bool:
        question = case.question
        held: tuple[tuple[Sequence[str], Iterable[str | None]], ...] = (
            (self.statuses, [question.status]),
            (self.tags, question.tags),
            (self.categories, [question.category]),
            (self.difficulties, [question.difficulty]),
            (self.results, [track.last_result or "none"]),
            (self.flags, track.flags),
        )
        return (
            all(not wanted or any(each in wanted for each in has) for wanted, has in held)
            and (
                not self.sources or any(each.casefold() in _source(case).casefold() for each in self.sources)
            )
            and (self.search or "").casefold() in f"{question.id} {question.question}".casefold()
        )


def _source(case: Case) -> str:
    return case.question.source.document if case.question.source else ""


def _ranked(value: str | None, order: Sequence[str]) -> tuple[int, str]:
    return order.index(value) if value in order else len(order) + (value is None), value or ""


SORTS: dict[str, Callable[[Case, Track], Any]] = {
    "id": lambda case, _: case.name.casefold(),
    "status": lambda case, _: _ranked(case.question.status, get_args(QuestionStatus)),
    "tag": lambda case, _: _ranked(min(case.question.tags, default=None), ()),
    "category": lambda case, _: _ranked(case.question.category, ()),
    "difficulty": lambda case, _: _ranked(case.question.difficulty, _DIFFICULTIES),
    "source": lambda case, _: _ranked(_source(case) or None, ()),
    "result": lambda _, track: _ranked(track.last_result, _RESULTS),
}


def chosen(
    cases: Iterable[Case], tracks: Mapping[Key, Track], wanted: Filter, sort: str | None = None
) -> list[Case]:
    found = [case for case in cases if wanted.matches(case, tracks.get(case.key, Track()))]
    return sorted(found, key=lambda case: SORTS[sort](case, tracks.get(case.key, Track()))) if sort else found


def named(catalog: Catalog, names: Sequence[str]) -> list[Case]:
    """Each name is `ID` or `ID/QUESTION`. None means every evaluation that is not archived."""
    if not names:
        return [case for file in catalog.evaluations() if not file.evaluation.archived for case in file.cases]
    found: dict[Key, Case] = {}
    for evaluation_id, slash, question_id in (name.partition("/") for name in names):
        file = catalog.evaluation(evaluation_id)
        found |= {case.key: case for case in ([file.case(question_id)] if slash else file.cases)}
    return list(found.values())


def moving(catalog: Catalog, statuses: Mapping[Key, str]) -> Proposal:
    edits = defaultdict(list)
    for file in catalog.evaluations({evaluation for evaluation, _ in statuses}):
        for place, case in enumerate(file.cases):
            if statuses.get(case.key, case.question.status) != case.question.status:
                edits[file.id].append(Set(("questions", place, "status"), statuses[case.key]))
    return propose(catalog, edits)
