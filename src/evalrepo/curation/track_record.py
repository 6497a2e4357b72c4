"""What the stored runs say about each question: its last result, and whether it wants a person's look."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

from evalrepo.curation.review import Track
from evalrepo.definitions.case import Case, Key
from evalrepo.definitions.catalog import Catalog
from evalrepo.grading.baseline import definition_digests
from evalrepo.runs.journal import open_store
from evalrepo.runs.run import Outline
from evalrepo.runs.source import Source
from evalrepo.runs.store import Store

_IN_A_ROW = 3
_STALE_AFTER = timedelta(days=7)
_RECENT_RUNS = 30
_OLD_RUNS = 3


@dataclass(frozen=True, slots=True)
class _Seen:
    run: str
    word: str
    trial: bool
    digests: tuple[str, str]
    regressed: bool


_SEEN: dict[str, dict[Key, _Seen]] = {}  # by grading, which never changes


def track_records(source: Source, cases: Sequence[Case]) -> dict[Key, Track]:
    """From the recent runs on this branch and its own agent."""
    store, cutoff = open_store(source.repository), datetime.now(UTC) - _STALE_AFTER

    def own(outline: Outline) -> bool:
        header = outline.header
        return header.branch == source.branch and not header.target and header.kind != "submitted"

    recent = [_seen(store, each) for each in islice(filter(own, store.outlines()), _RECENT_RUNS)]
    long_in_trial: set[Key] = set()
    if any(case.question.status == "trial" for case in cases):
        older = islice(filter(own, store.outlines(before=f"{cutoff:%Y%m%d-%H%M%S}")), _OLD_RUNS)
        long_in_trial = {key for each in older for key, seen in _seen(store, each).items() if seen.trial}
        long_in_trial |= _trial_at(
            source, cutoff, {case.evaluation for case in cases if case.question.status == "trial"}
        )
    return {
        case.key: _track(
            case, [run[case.key] for run in recent if case.key in run], case.key in long_in_trial
        )
        for case in cases
    }


def _track(case: Case, history: list[_Seen], long_in_trial: bool) -> Track:
    status, flags = case.question.status, []
    if status == "trial":
        # An outage says nothing either way, and a pass under another definition does not count.
        measured = [each for each in history if each.word != "error"][:_IN_A_ROW]
        if len(measured) == _IN_A_ROW and all(
            (each.word, each.digests) == ("pass", definition_digests(case)) for each in measured
        ):
            flags.append("ready")
        if long_in_trial:
            flags.append("stale")
    if status == "approved" and any(each.regressed for each in history):
        flags.append("candidate")
    return Track(history[0].word, history[0].run, tuple(flags)) if history else Track(flags=tuple(flags))


def _seen(store: Store, outline: Outline) -> dict[Key, _Seen]:
    if (grading := outline.grading.occasion.id) not in _SEEN:
        run = store.load(outline.header.id)
        regressions = run.comparison.regressions if run.comparison and run.header.scheduled else ()
        regressed = {(each.evaluation, each.id) for each in regressions}
        if len(_SEEN) > 4 * _RECENT_RUNS:
            _SEEN.clear()
        _SEEN[grading] = {
            case.key: _Seen(
                run.header.id,
                result.verdict or "error",
                case.question.status == "trial",
                definition_digests(case),
                case.key in regressed,
            )
            for result in run.results
            if (case := result.case).layer == "e2e"
        }
    return _SEEN[grading]


def _trial_at(source: Source, moment: datetime, evaluations: set[str]) -> set[Key]:
    """A question that nobody runs goes stale too, and only git knows since when."""
    if not (source.commit and (commit := source.repository.commit_before(source.commit, moment))):
        return set()
    then = Catalog(source.repository.files(commit))
    files = (then.check_evaluation(each)[0] for each in evaluations & then.evaluation_folder.paths.keys())
    return {case.key for file in files if file for case in file.cases if case.question.status == "trial"}
