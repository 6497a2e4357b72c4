"""Run in CI: an evaluation as a suite, and the commands and the workflow to copy."""

import shlex
from secrets import token_hex
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response

from evalrepo.app.exporting import exported
from evalrepo.app.pipelines import PipelineRequest, default_install, preview_pipeline
from evalrepo.errors import EvalrepoError, NotFound
from evalrepo.formats.portable import Written
from evalrepo.reports.definitions import export_lines, suite_commands
from evalrepo.web.pages.context import RequestContext

router = APIRouter()

_PLACEHOLDER = "git+https://example.com/your/evalrepo.git"
Ending = Literal["json", "yaml", "csv", "xlsx"]


@router.get("/ci")
def ci(
    ctx: RequestContext,
    evaluation: str = "",
    host: Literal["github", "gitlab"] = "github",
    install: str = "",
) -> Response:
    files = [file for file in ctx.workspace.evaluations(ctx.source)[0] if not file.evaluation.archived]
    known = install.strip() or default_install(ctx.workspace)
    install, ids = known or _PLACEHOLDER, (evaluation,) if evaluation else ()
    pipeline: object
    try:
        pipeline = preview_pipeline(ctx.workspace, PipelineRequest(host, ids, install), ctx.env)
    except EvalrepoError as error:
        pipeline = error
    valued = [file for file in files if any(case.expect.has_trusted_answer for case in file.cases)]
    suite = evaluation or next((file.id for file in valued or files), "")
    return ctx.show(
        "ci.html",
        files=files,
        evaluation=evaluation,
        host=host,
        install=install,
        placeholder=not known,
        pipeline=pipeline,
        suite=suite,
        generate=shlex.join(["evalrepo", "ci", host, *ids, "--install", install]),
        run=shlex.join(["evalrepo", "run", *ids, "--junit", "junit.xml", "--yes"]),
        suite_commands=suite_commands(["evalrepo"], f"{suite}.suite.json", None),
    )


@router.post("/evaluations/{evaluation}/export")
def export(ctx: RequestContext, evaluation: str, ending: Ending = "json") -> dict[str, object]:
    """It runs the trusted queries, and tells what the format cannot hold before the file is fetched."""
    name = f"{evaluation}.suite.{ending}" if ending in ("json", "yaml") else f"{evaluation}.{ending}"
    count, written = exported(ctx.source, evaluation, name)
    key = token_hex(8)
    ctx.workspace.cached(("export", key), lambda: (name, written))
    return {"lines": export_lines(count, written, name), "download": ctx.link("exports", key)}


@router.get("/exports/{key}")
def download(ctx: RequestContext, key: str) -> Response:
    def gone() -> tuple[str, Written]:
        raise NotFound("this download has expired", fix="Ask for it again.")

    name, written = ctx.workspace.cached(("export", key), gone)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(written.data, media_type="application/octet-stream", headers=headers)
