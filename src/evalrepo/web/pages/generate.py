"""Many questions at once: generate, import and export them."""

from dataclasses import replace
from secrets import token_hex
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Form, Response, UploadFile

from evalrepo.app.exporting import export_evaluation
from evalrepo.app.generate import GenerateRequest, generate_questions
from evalrepo.app.importing import ImportRequest, import_questions
from evalrepo.errors import NotFound
from evalrepo.reports.definitions import export_lines
from evalrepo.reports.history import changes_summary
from evalrepo.reports.text import plural
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import RequestContext, Saving

router = APIRouter()

_WARNINGS = 20
Ending = Literal["json", "yaml", "csv", "xlsx"]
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
        # New questions are only appended, so there is nothing to merge with the version that the person saw.
        destination = replace(ctx.destination(saving, f"Generate questions for {evaluation}"), base=None)
        done = generate_questions(
            ctx.workspace.fork(), destination, GenerateRequest(evaluation, origin, count), job
        )
        notes = [f"{plural(len(done.cases), 'new question')}, pending until you approve them.", *done.notes]
        return ctx.saved(done.applied, "evaluations", evaluation, notes=notes, status="pending")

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
    evaluation, name = id.strip(), file.filename or "the file"
    request = ImportRequest(
        evaluation, name, file.file.read(), sheet, locale, encoding, bare_tolerance, references, prune
    )
    done = import_questions(
        ctx.workspace, ctx.destination(saving, f"Import {evaluation} from {name}"), request
    )
    notes = [changes_summary(done.applied.changes), *done.warnings[:_WARNINGS]]
    if more := len(done.warnings[_WARNINGS:]):
        notes.append(f"And {plural(more, 'more warning')}.")
    return ctx.go(ctx.saved(done.applied, "evaluations", done.file.id, notes=notes))


@router.post("/evaluations/{evaluation}/export")
def export(ctx: RequestContext, evaluation: str, ending: Ending = "json") -> dict[str, object]:
    """Run the trusted queries, and tell what the format cannot hold before the file is fetched."""
    name = f"{evaluation}.suite.{ending}" if ending in ("json", "yaml") else f"{evaluation}.{ending}"
    count, written = export_evaluation(ctx.workspace, ctx.env, evaluation, name)
    key = token_hex(8)
    ctx.workspace.cached(("export", key), lambda: (name, written.data))
    return {"lines": export_lines(count, written, name), "download": ctx.link("exports", key)}


@router.get("/exports/{key}")
def download(ctx: RequestContext, key: str) -> Response:
    def gone() -> tuple[str, bytes]:
        raise NotFound("this download has expired", fix="Ask for it again.")

    name, data = ctx.workspace.cached(("export", key), gone)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(data, media_type="application/octet-stream", headers=headers)
