"""Diagnose a run's failures, and approve or reject a fix."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.diagnosis import fixes
from evalrepo.diagnosis.diagnose import diagnose
from evalrepo.reports.text import plural
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import RequestContext

router = APIRouter(prefix="/runs/{run}")


@router.post("/diagnose")
def diagnose_(ctx: RequestContext, run: str, name: str | None = None) -> Response:
    def work(job: Job) -> str:
        workspace = ctx.workspace.fork()
        graded = workspace.run(run)
        found = diagnose(workspace.store, graded, [name] if name else [], ask=True, confirm=job.confirm)
        notice = ctx.notice([f"The diagnosis found {plural(len(found.fixes), 'cause')}.", *found.notes])
        return ctx.link("runs", found.run, *["result"] * bool(name), name=name, notice=notice)

    return ctx.start(Job("Diagnosing", ctx.env), work, quick=True)


@router.post("/fixes/{fix_id}/approve")
def approve(
    ctx: RequestContext, run: str, fix_id: str, into: Annotated[str | None, Form()] = None
) -> Response:
    def work(job: Job) -> str:
        store = ctx.workspace.fork().store
        fix, after = fixes.approve(store, fixes.find_fix(store, fix_id, run), into, job.execute)
        assert fix.trial
        trial = fix.trial
        lines = [
            f"The fix is committed to {trial.environment}, and this is its run.",
            f"It helped {len(trial.helped)} of {plural(len(fix.questions), 'question')}, and broke {len(trial.broke)}.",
            "Merge to production to keep it.",
        ]
        return ctx.link("runs", after.header.id, env=trial.environment, notice=ctx.notice(lines))

    return ctx.start(Job("Trying the fix", ctx.env), work)


@router.post("/fixes/{fix_id}/reject")
def reject(ctx: RequestContext, run: str, fix_id: str) -> Response:
    store = ctx.workspace.store
    fixes.reject(store, fixes.find_fix(store, fix_id, run))
    return ctx.go(ctx.link("runs", run, notice=ctx.notice(["The fix is rejected."])))
