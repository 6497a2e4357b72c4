"""The overview of an environment."""

from dataclasses import dataclass
from itertools import islice

from fastapi import APIRouter, Response

from evalrepo.authoring.coverage import Coverage, coverage
from evalrepo.authoring.tracks import Filter
from evalrepo.diagnosis.drift_log import signals
from evalrepo.errors import EvalrepoError
from evalrepo.grading.results import Result
from evalrepo.reports.findings import needing_attention
from evalrepo.runs.run import Outline
from evalrepo.runs.store.refs import scored_runs
from evalrepo.web.pages.context import RequestContext

router = APIRouter()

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
class _Overview:
    trend: list[Outline]  # oldest first
    attention: list[Result]
    reviews: list[_Review]
    stopped: Outline | None
    coverage: Coverage | EvalrepoError


@router.get("/")
def overview(ctx: RequestContext) -> Response:
    workspace, source = ctx.workspace, ctx.source
    found = workspace.cached(("overview", workspace.state_of(source)), lambda: _overview(ctx))
    files, problems = workspace.evaluations(source)
    drift = signals(workspace.store, ctx.env)
    return ctx.show("overview.html", **vars(found), files=files, problems=problems, drift=drift)


def _overview(ctx: RequestContext) -> _Overview:
    workspace, source = ctx.workspace, ctx.source
    own = (each for each in scored_runs(workspace.store) if each.header.environment == ctx.env)
    trend = list(islice(own, _TREND_RUNS))[::-1]
    attention = (
        needing_attention(workspace.run(trend[-1].header.id, trend[-1].number).results) if trend else []
    )
    tracks = workspace.tracks(source)
    reviews = [
        _Review(file.id, words.format(f"{count:,}"), wanted)
        for file in workspace.evaluations(source)[0]
        for words, wanted in _TO_REVIEW
        if not file.evaluation.archived
        and (count := sum(wanted.matches(each, tracks[each.key]) for each in file.cases))
    ]
    newest = workspace.outlines(ctx.env)[:1]
    stopped = next((each for each in newest if each.grading.status == "interrupted"), None)
    try:
        return _Overview(trend, attention, reviews, stopped, coverage(source, tracks))
    except EvalrepoError as error:
        return _Overview(trend, attention, reviews, stopped, error)
