"""An evaluation's versions, and Restore."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.app.editing import Saved
from evalrepo.app.history import history
from evalrepo.app.versions import RestoreRequest, restore
from evalrepo.web.pages.context import Paged, RequestContext, Saving

router = APIRouter(prefix="/evaluations/{evaluation}")


@router.get("/history")
def list_versions(ctx: RequestContext, evaluation: str, page: int = 1) -> Response:
    workspace, tip = ctx.workspace, ctx.source.commit
    found = workspace.cached(("history", tip, evaluation), lambda: history(workspace, evaluation, ctx.env))
    return ctx.show("history.html", history=found, paged=Paged.of(found.entries, page, 15))


@router.post("/restore")
def restore_(ctx: RequestContext, saving: Saving, evaluation: str, what: Annotated[str, Form()]) -> Response:
    """`what` is a commit, and perhaps a question's id after a space."""
    version, _, question = what.partition(" ")
    done = restore(
        ctx.workspace, RestoreRequest(evaluation, version, question or None, ctx.env, **vars(saving))
    )
    committed = Saved(saving.new_env or ctx.env, done.commit or "", bool(done.commit))
    return ctx.go(ctx.saved(committed, "evaluations", evaluation, "history", notes=done.notes))
