"""Find questions by what people know of them, and move them between statuses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, get_args

from evalrepo.authoring.proposal import Proposal, propose
from evalrepo.evaluations.case import Case, Key
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.editor import Set
from evalrepo.evaluations.evaluation import QuestionStatus
from evalrepo.grading.baseline import definition_digests
from evalrepo.runs.run import Outline
from evalrepo.runs.source import Source
from evalrepo.runs.store.journal import open_store
from evalrepo.runs.store.refs import Store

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


_IN_A_ROW = 3
_STALE_AFTER = timedelta(days=7)
_RECENT_RUNS = 30
_OLD_RUNS = 3


@dataclass(frozen=True, slots=True)
class _Seen:
    run: str
    word: str
    case: Case  # as it was graded


def track_records(source: Source, cases: Sequence[Case]) -> dict[Key, Track]:
    """From the recent runs on this branch and its own agent."""
    store, cutoff = open_store(source.repository, source.branch), datetime.now(UTC) - _STALE_AFTER
    # Most runs have the same questions, and git stores them once, so they are read once.
    known: dict[str | None, list[Case]] = {}

    def asked(outline: Outline) -> list[Case]:
        if (name := store.questions_id(outline)) not in known:
            known[name] = store.questions(outline)
        return known[name]

    def own(outline: Outline) -> bool:
        header = outline.header
        return header.branch == source.branch and not header.target and header.kind != "submitted"

    recent = list(islice(filter(own, store.outlines()), _RECENT_RUNS))
    histories = _histories(store, recent, asked, cases)
    comparisons = (store.comparison(each) for each in recent if each.header.scheduled)
    regressed = {(each.evaluation, each.id) for found in comparisons if found for each in found.regressions}
    long_in_trial: set[Key] = set()
    if in_trial := {case.evaluation for case in cases if case.question.status == "trial"}:
        older = islice(filter(own, store.outlines(before=f"{cutoff:%Y%m%d-%H%M%S}")), _OLD_RUNS)
        long_in_trial = {
            case.key for each in older for case in asked(each) if case.question.status == "trial"
        }
        long_in_trial |= _trial_at(source, cutoff, in_trial)
    return {
        case.key: _track(case, histories[case.key], case.key in long_in_trial, case.key in regressed)
        for case in cases
    }


def _histories(
    store: Store, recent: Sequence[Outline], asked: Callable[[Outline], list[Case]], cases: Sequence[Case]
) -> dict[Key, list[_Seen]]:
    """Newest first, and no longer than a track needs: one result, or for a trial enough measured ones."""
    histories: dict[Key, list[_Seen]] = {case.key: [] for case in cases}
    unsettled = {case.key: case.question.status for case in cases}
    for outline in recent:
        if not unsettled:
            break
        if unsettled.keys().isdisjoint(case.key for case in asked(outline)):
            continue
        for case, grade in zip(asked(outline), store.grades(outline), strict=True):
            if case.key in unsettled:
                history = histories[case.key]
                history.append(_Seen(outline.header.id, grade.outcome.verdict or "error", case))
                if unsettled[case.key] != "trial" or len(_measured(history)) == _IN_A_ROW:
                    del unsettled[case.key]
    return histories


def _measured(history: list[_Seen]) -> list[_Seen]:
    """An outage says nothing either way."""
    return [each for each in history if each.word != "error"]


def _track(case: Case, history: list[_Seen], long_in_trial: bool, regressed: bool) -> Track:
    status, flags = case.question.status, []
    if status == "trial":
        # A pass under another definition does not count.
        if len(measured := _measured(history)) == _IN_A_ROW and all(
            each.word == "pass" and definition_digests(each.case) == definition_digests(case)
            for each in measured
        ):
            flags.append("ready")
        if long_in_trial:
            flags.append("stale")
    if status == "approved" and regressed:
        flags.append("candidate")
    return Track(history[0].word, history[0].run, tuple(flags)) if history else Track(flags=tuple(flags))


def _trial_at(source: Source, moment: datetime, evaluations: set[str]) -> set[Key]:
    """A question that nobody runs goes stale too, and only git knows since when."""
    if not (source.commit and (commit := source.repository.commit_before(source.commit, moment))):
        return set()
    then = Catalog(source.repository.files(commit))
    files = (then.check_evaluation(each)[0] for each in evaluations & then.evaluation_folder.paths.keys())
    return {case.key for file in files if file for case in file.cases if case.question.status == "trial"}
