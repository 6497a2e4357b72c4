"""Add, edit, preview and delete one question."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Response

from evalrepo.app.editing import Contents
from evalrepo.app.forms import QuestionForm
from evalrepo.authoring.drafting import Known, notes_on, preview
from evalrepo.authoring.proposal import Proposal, adding, patching, removing
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Case
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.editor import patch_between
from evalrepo.web.pages.context import RequestContext, Saving
from evalrepo.web.pages.runs import start_regrade
from evalrepo.web.question_ids import refuse_taken_id
from evalrepo.yamlfile.document import Document

router = APIRouter(prefix="/evaluations/{evaluation}/question")

Typed = Annotated[QuestionForm, Depends()]
Editing = Annotated[str | None, Form()]  # the id that the question had; none for a new one


@router.get("")
def edit(ctx: RequestContext, evaluation: str, id: str | None = None, run: str | None = None) -> Response:
    """With `run`, it corrects the expectation that the run was graded by."""
    catalog = ctx.source.catalog
    file, form = catalog.evaluation(evaluation), QuestionForm(status="approved")
    if id:
        written = ctx.workspace.cached(
            ("written", ctx.source.commit, evaluation), lambda: _written(catalog, evaluation)
        )
        form = QuestionForm.of(written[file.place_of(id)])
    graded = ctx.workspace.run(run) if run and id else None
    result = next(iter(ctx.workspace.results(graded, f"{evaluation}/{id}")), None) if graded else None
    return ctx.show(
        "question.html", evaluation=evaluation, file=file, form=form, editing=id, run=graded, result=result
    )


@router.post("/preview")
def preview_(
    ctx: RequestContext, saving: Saving, evaluation: str, form: Typed, editing: Editing = None
) -> dict[str, Any]:
    seen = ctx.workspace.repository.commit_of(saving.base or "")
    catalog = Catalog(ctx.workspace.repository.files(seen)) if seen else ctx.source.catalog
    proposal, case = _proposed(catalog, evaluation, form, editing)
    trusted = preview(ctx.source, case)
    words = (
        f"The trusted answer is {trusted}, within {case.tolerance}."
        if trusted
        else "It is valid, and has no trusted value."
    )
    return {"lines": [words, *notes_on(proposal.after.evaluation(evaluation), case)]}


@router.post("")
def save(
    ctx: RequestContext,
    saving: Saving,
    evaluation: str,
    form: Typed,
    editing: Editing = None,
    run: Annotated[str | None, Form()] = None,
) -> Response:
    notes: list[str] = []

    def change(catalog: Catalog) -> Contents:
        proposal, case = _proposed(catalog, evaluation, form, editing)
        notes[:] = notes_on(proposal.after.evaluation(evaluation), case)
        return proposal.files

    done = ctx.save(saving, change)
    if run:
        return start_regrade(ctx, run, done.environment, saved=done, result=f"{evaluation}/{editing}")
    return ctx.go(ctx.saved(done, "evaluations", evaluation, notes=notes))


@router.post("/delete")
def delete(ctx: RequestContext, saving: Saving, evaluation: str, editing: Annotated[str, Form()]) -> Response:
    done = ctx.save(
        saving, lambda catalog: removing(catalog, evaluation, editing).files, f"Delete {evaluation}/{editing}"
    )
    return ctx.go(ctx.saved(done, "evaluations", evaluation, notes=["History can bring it back."]))


def _written(catalog: Catalog, evaluation: str) -> list[Any]:
    path = catalog.path_of(evaluation)
    return list(Document.of(catalog.files.read(path) or b"", path).root.data["questions"])


def _proposed(
    catalog: Catalog, evaluation: str, form: QuestionForm, editing: str | None
) -> tuple[Proposal, Case]:
    draft, place = form.draft, -1
    if "question" not in draft:
        raise EvalrepoError("the question is empty", fix="Write what someone would ask the agent.")
    refuse_taken_id(catalog, evaluation, draft.get("id"), editing)
    if editing:
        place = catalog.evaluation(evaluation).place_of(editing)
        before = QuestionForm.of(_written(catalog, evaluation)[place]).draft
        proposal = patching(catalog, evaluation, editing, patch_between(before, {"id": editing} | draft))
    else:
        name = draft.get("id") or Known.of(catalog, evaluation).claim(draft["question"])
        proposal = adding(catalog, evaluation, [{"id": name} | draft])
    return proposal, proposal.after.evaluation(evaluation).cases[place]
