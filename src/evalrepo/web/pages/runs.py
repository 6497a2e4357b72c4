"""The run history, one run, and what is done to a whole run."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.diagnosis.fixes import fixes_of
from evalrepo.grading.metrics import metrics_of
from evalrepo.grading.results import Result
from evalrepo.reports.blocks import Block
from evalrepo.reports.findings import needing_attention, verdict_changes
from evalrepo.reports.json_report import json_report
from evalrepo.reports.run_blocks import criteria_blocks, layer_blocks, run_facts, tag_blocks
from evalrepo.reports.text import plural
from evalrepo.runs.compare import promote_to_baseline
from evalrepo.runs.plan import Options
from evalrepo.runs.regrade import regrade
from evalrepo.runs.resume import plan_resume
from evalrepo.runs.run import Run
from evalrepo.versions.shared_edit import Committed
from evalrepo.web.jobs import Job
from evalrepo.web.pages.visit import Paged, Visit

router = APIRouter(prefix="/runs")


@dataclass(frozen=True)
class _Digest:
    results: list[Result]  # those that need attention first
    counts: Counter[str]
    facts: list[tuple[str, str]]
    blocks: list[Block]

    @classmethod
    def of(cls, run: Run) -> "_Digest":
        first = needing_attention(run.results)
        taken = {each.case.key for each in first}
        metrics = metrics_of(run.results)
        return cls(
            [*first, *(each for each in run.results if each.case.key not in taken)],
            Counter(each.verdict or "error" for each in run.results),
            [(label, text) for label, text in run_facts(run, metrics) if label not in ("Official", "Trial")],
            [*criteria_blocks(run), *layer_blocks(run, metrics), *tag_blocks(metrics)],
        )


@router.get("")
def runs(visit: Visit, everywhere: bool = False, page: int = 1) -> Response:
    outlines = visit.workspace.outlines(None if everywhere else visit.env)
    return visit.show("runs.html", paged=Paged.of(outlines, page), everywhere=everywhere)


@router.get("/{name}")
def run(
    visit: Visit, name: str, grading: int | None = None, verdict: str = "", search: str = "", page: int = 1
) -> Response:
    workspace = visit.workspace
    if (job := workspace.jobs.find(name)) and not job.finished.is_set():
        return visit.go(visit.link("jobs", job.id))
    found = workspace.run(name, grading)
    key, words = (found.header.id, found.grading.occasion.id), search.strip().casefold()
    digest = workspace.remember(("digest", key), lambda: _Digest.of(found))
    results = workspace.remember(
        ("results", key, verdict, words),
        lambda: [
            each
            for each in digest.results
            if verdict in ("", each.verdict or "error")
            and words in f"{each.case.name} {each.case.question.question}".casefold()
        ],
    )
    return visit.show(
        "run.html",
        run=found,
        digest=digest,
        paged=Paged.of(results, page),
        verdict=verdict,
        search=search,
        fixes=fixes_of(workspace.store, found.header.id),
    )


@router.get("/{name}/report")
def report(visit: Visit, name: str, grading: int | None = None) -> Response:
    found = visit.workspace.run(name, grading)
    headers = {"Content-Disposition": f'attachment; filename="{found.header.id}.json"'}
    return Response(json_report(found), media_type="application/json", headers=headers)


@router.post("/{name}/regrade")
def regrade_(visit: Visit, name: str, refresh: Annotated[bool, Form()] = False) -> Response:
    return start_regrade(visit, name, visit.env, refresh=refresh)


def start_regrade(
    visit: Visit,
    name: str,
    env: str,
    *,
    refresh: bool = False,
    saved: Committed | None = None,
    result: str | None = None,
) -> Response:
    """It ends on the page of the run, or of its `result`."""

    def work(job: Job) -> str:
        done = regrade(visit.workspace.fork().repository, name, env=env, refresh=refresh, confirm=job.confirm)
        changed = len(verdict_changes(done.before, done.after))
        lines = [f"Saved to {env} as {saved.commit[:8]}."] if saved and saved.changed else []
        lines.append(f"Regraded by the expectations of {env}: {plural(changed, 'verdict')} changed.")
        page = ("runs", done.after.header.id, *["result"] * bool(result))
        return visit.link(*page, env=env, name=result, notice=visit.notice(lines))

    title = f"Saved as {saved.commit[:8]}; regrading" if saved and saved.changed else "Regrading"
    return visit.start(Job(title, env), work, quick=True)


@router.post("/{name}/resume")
def resume(visit: Visit, name: str) -> Response:
    plan = plan_resume(visit.workspace.fork().repository, name, Options())
    return visit.start(
        Job("Resuming the run", visit.env, plan.ledger.header.id), lambda job: job.execute(plan)
    )


@router.post("/{name}/baseline")
def baseline(visit: Visit, name: str) -> Response:
    found, env = promote_to_baseline(visit.workspace.store, name, None)
    return visit.go(
        visit.link("runs", found.header.id, notice=visit.notice([f"This run is now {env}'s baseline."]))
    )
