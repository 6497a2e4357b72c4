"""Run in CI: an evaluation as a suite, and the commands and the workflow to copy."""

import shlex
from typing import Literal

from fastapi import APIRouter, Response

from evalrepo.app.pipelines import PipelineRequest, default_install, preview_pipeline
from evalrepo.errors import EvalrepoError
from evalrepo.reports.definitions import suite_commands
from evalrepo.web.pages.context import RequestContext

router = APIRouter()

_PLACEHOLDER = "git+https://example.com/your/evalrepo.git"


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
