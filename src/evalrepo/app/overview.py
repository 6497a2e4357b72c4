"""The overview of an environment: its trend, what needs attention or review, and its coverage."""

from dataclasses import dataclass
from itertools import islice

from evalrepo.app.cache import CachedProject
from evalrepo.app.listing import Filter, measure_coverage
from evalrepo.authoring.coverage import Coverage
from evalrepo.errors import EvalrepoError
from evalrepo.grading.results import Result
from evalrepo.reports.run_blocks import needing_attention
from evalrepo.runs.run import Outline
from evalrepo.runs.source import Source
from evalrepo.runs.store.refs import scored_runs

_TREND_RUNS = 30
_TO_REVIEW = (
    ("{} waiting for review", Filter(statuses=["pending"])),
    ("{} ready to be approved", Filter(flags=["ready"])),
    ("{} in trial for over a week", Filter(flags=["stale"])),
    ("{} regressed, and may deserve to be golden", Filter(flags=["candidate"])),
)


@dataclass(frozen=True)
class _Review:
    evaluation: str
    words: str
    wanted: Filter


@dataclass(frozen=True)
class Overview:
    trend: list[Outline]  # oldest first
    attention: list[Result]
    reviews: list[_Review]
    stopped: Outline | None
    coverage: Coverage | EvalrepoError


def overview(project: CachedProject, source: Source) -> Overview:
    return project.cached(("overview", project.state_of(source)), lambda: _overview(project, source))


def _overview(project: CachedProject, source: Source) -> Overview:
    own = (each for each in scored_runs(project.store) if each.header.environment == source.environment)
    trend = list(islice(own, _TREND_RUNS))[::-1]
    attention = needing_attention(project.run(trend[-1].header.id, trend[-1].number).results) if trend else []
    tracks = project.tracks(source)
    reviews = [
        _Review(file.id, words.format(f"{count:,}"), wanted)
        for file in project.evaluations(source)[0]
        for words, wanted in _TO_REVIEW
        if not file.evaluation.archived
        and (count := sum(wanted.matches(each, tracks[each.key]) for each in file.cases))
    ]
    newest = project.outlines(source.environment)[:1]
    stopped = next((each for each in newest if each.grading.status == "interrupted"), None)
    try:
        return Overview(trend, attention, reviews, stopped, measure_coverage(project, source))
    except EvalrepoError as error:
        return Overview(trend, attention, reviews, stopped, error)
