"""Questions in numbers: generated, or imported from a file."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response, UploadFile

from evalrepo.app.editing import Contents
from evalrepo.authoring.from_documents import from_documents
from evalrepo.authoring.from_metrics import from_metrics
from evalrepo.authoring.proposal import adding
from evalrepo.evaluations.catalog import Catalog
from evalrepo.formats.importing import Imported, imported
from evalrepo.formats.spreadsheets.grid import Options
from evalrepo.reports.history import changes_summary
from evalrepo.reports.text import plural
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import RequestContext, Saving

router = APIRouter()

_WARNINGS = 20
Words = Annotated[str | None, Form()]


@router.post("/evaluations/{evaluation}/generate")
def generate(
    ctx: RequestContext,
    saving: Saving,
    evaluation: str,
    origin: Annotated[Literal["metrics", "documents"], Form()],
    count: Annotated[int, Form(ge=1, le=50)],
) -> Response:
    def work(job: Job) -> str:
        source = ctx.workspace.fork().source(ctx.env)
        if origin == "documents":
            drafts, notes = from_documents(source, evaluation, count, job.confirm)
        else:
            drafts, notes = from_metrics(source, evaluation, count)
        job.confirm(None)  # it may have been stopped
        subject = f"Generate {plural(len(drafts), 'question')} for {evaluation}"
        saving.base = source.commit
        done = ctx.save(saving, lambda catalog: adding(catalog, evaluation, drafts).files, subject)
        notes = [f"{plural(len(drafts), 'new question')}, pending until you approve them.", *notes]
        return ctx.saved(done, "evaluations", evaluation, notes=notes, status="pending")

    return ctx.start(Job(f"Generating questions from {origin}", ctx.env), work, quick=True)


@router.post("/import")
def import_(
    ctx: RequestContext,
    saving: Saving,
    file: UploadFile,
    id: Annotated[str, Form()],
    sheet: Words = None,
    locale: Words = None,
    encoding: Words = None,
    bare_tolerance: Annotated[Literal["percent", "fraction", "absolute"] | None, Form()] = None,
    references: Annotated[Literal["keep", "replace"] | None, Form()] = None,
    prune: Annotated[bool, Form()] = False,
) -> Response:
    given, name = file.file.read(), file.filename or "the file"
    options = Options(sheet, locale, encoding, bare_tolerance, references, prune)
    made: list[Imported] = []

    def change(catalog: Catalog) -> Contents:
        made.append(imported(catalog, given, name, id.strip(), options))
        return {made[-1].file.path: made[-1].data}

    done = ctx.save(saving, change, f"Import {id.strip()} from {name}")
    warnings = made[-1].warnings
    notes = [changes_summary(done.changes), *warnings[:_WARNINGS]]
    notes += [f"And {plural(more, 'more warning')}."] if (more := len(warnings[_WARNINGS:])) else []
    return ctx.go(ctx.saved(done, "evaluations", made[-1].file.id, notes=notes))
