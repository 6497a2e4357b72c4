"""An evaluation's versions, and Restore."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.app.editing import Saved, locked_environment, refuse_if_changed
from evalrepo.versions.history import list_versions
from evalrepo.versions.restore import restore
from evalrepo.web.pages.context import Paged, RequestContext, Saving

router = APIRouter(prefix="/evaluations/{evaluation}")


@router.get("/history")
def history(ctx: RequestContext, evaluation: str, page: int = 1) -> Response:
    workspace, tip = ctx.workspace, ctx.source.commit
    found = workspace.cached(
        ("history", tip, evaluation), lambda: list_versions(workspace.repository, evaluation, tip)
    )
    return ctx.show("history.html", history=found, paged=Paged.of(found.entries, page, 15))


@router.post("/restore")
def restore_(ctx: RequestContext, saving: Saving, evaluation: str, what: Annotated[str, Form()]) -> Response:
    """`what` is a commit, and perhaps a question's id after a space."""
    repository, (version, _, question) = ctx.workspace.repository, what.partition(" ")
    with locked_environment(ctx.workspace, ctx.destination(saving)) as env:
        refuse_if_changed(ctx.workspace, env, saving.base, evaluation)
        done = restore(
            repository, evaluation, version, question=question or None, env=env, message=saving.message
        )
    committed = Saved(env, done.commit or "", bool(done.commit))
    return ctx.go(ctx.saved(committed, "evaluations", evaluation, "history", notes=done.notes))
