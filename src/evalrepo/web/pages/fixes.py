"""Diagnose a run's failures, and approve or reject a fix."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.diagnosis import fixes
from evalrepo.diagnosis.diagnose import diagnose
from evalrepo.reports.text import plural
from evalrepo.web.jobs import Job
from evalrepo.web.pages.visit import Visit

router = APIRouter(prefix="/runs/{run}")


@router.post("/diagnose")
def diagnose_(visit: Visit, run: str, name: str | None = None) -> Response:
    def work(job: Job) -> str:
        workspace = visit.workspace.fork()
        graded = workspace.run(run)
        found = diagnose(workspace.store, graded, [name] if name else [], ask=True, confirm=job.confirm)
        notice = visit.notice([f"The diagnosis found {plural(len(found.fixes), 'cause')}.", *found.notes])
        return visit.link("runs", found.run, *["result"] * bool(name), name=name, notice=notice)

    return visit.start(Job("Diagnosing", visit.env), work, quick=True)


@router.post("/fixes/{fix_id}/approve")
def approve(visit: Visit, run: str, fix_id: str, into: Annotated[str | None, Form()] = None) -> Response:
    def work(job: Job) -> str:
        store = visit.workspace.fork().store
        fix, after = fixes.approve(store, fixes.find_fix(store, fix_id, run), into, job.execute)
        assert fix.trial
        trial = fix.trial
        lines = [
            f"The fix is committed to {trial.environment}, and this is its run.",
            f"It helped {len(trial.helped)} of {plural(len(fix.questions), 'question')}, and broke {len(trial.broke)}.",
            "Merge to production to keep it.",
        ]
        return visit.link("runs", after.header.id, env=trial.environment, notice=visit.notice(lines))

    return visit.start(Job("Trying the fix", visit.env), work)


@router.post("/fixes/{fix_id}/reject")
def reject(visit: Visit, run: str, fix_id: str) -> Response:
    store = visit.workspace.store
    fixes.reject(store, fixes.find_fix(store, fix_id, run))
    return visit.go(visit.link("runs", run, notice=visit.notice(["The fix is rejected."])))
