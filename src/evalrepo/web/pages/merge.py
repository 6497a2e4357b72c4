"""The environments, and the merge of one into production."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.errors import EvalrepoError
from evalrepo.names import PRODUCTION
from evalrepo.versions import environments
from evalrepo.versions.commit import is_protected
from evalrepo.versions.merge import MergeResult, merge_environment
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import Paged, RequestContext

router = APIRouter()


@router.get("/environments")
def list_(ctx: RequestContext) -> Response:
    workspace, repository = ctx.workspace, ctx.workspace.repository
    tips = (*repository.refs("refs/heads/").items(), *repository.refs("refs/remotes/").items())
    standings = workspace.cached(
        ("environments", tips, workspace.runs_state), lambda: environments.list_environments(repository)
    )
    return ctx.show("environments.html", standings=standings)


@router.post("/environments")
def create(
    ctx: RequestContext, name: Annotated[str, Form()], start: Annotated[str, Form()] = PRODUCTION
) -> Response:
    environments.create(ctx.workspace.repository, name.strip(), ctx.workspace.source(start).commit or "")
    notice = ctx.notice([f"You are in {name}. What you save here reaches production only by a merge."])
    return ctx.go(ctx.link(env=name.strip(), notice=notice))


@router.post("/environments/delete")
def delete(ctx: RequestContext, name: Annotated[str, Form()]) -> Response:
    environments.delete(ctx.workspace.repository, name, force=False, remote=False)
    return ctx.go(
        ctx.link("environments", env=PRODUCTION, notice=ctx.notice([f"Deleted {name}. Its runs stay."]))
    )


@router.get("/merge")
def review(ctx: RequestContext, page: int = 1) -> Response:
    if ctx.env == PRODUCTION:
        return ctx.go(ctx.link("environments"))
    workspace, repository = ctx.workspace, ctx.workspace.repository

    def compute() -> MergeResult:
        found = merge_environment(repository, ctx.env, accept=None, dry_run=True, execute=None)
        return replace(found, changes=tuple(sorted(found.changes, key=lambda change: not change.weakens)))

    production = workspace.source(PRODUCTION).branch or ""
    try:
        found = workspace.cached(
            ("merge", ctx.env, ctx.source.commit, *repository.branch_tips(production)), compute
        )
    except EvalrepoError as error:
        return ctx.show("merge.html", result=None, error=error)
    return ctx.show(
        "merge.html",
        result=found,
        paged=Paged.of(found.changes, page),
        by_request=is_protected(repository),
    )


@router.post("/merge")
def merge(
    ctx: RequestContext,
    seen: Annotated[str, Form()],
    accept: Annotated[str, Form()] = "",
    dry_run: Annotated[bool, Form()] = False,
) -> Response:
    def work(job: Job) -> MergeResult:
        repository = ctx.workspace.fork().repository
        return merge_environment(
            repository,
            ctx.env,
            accept=accept.strip() or None,
            dry_run=dry_run,
            execute=job.execute,
            seen=seen,
        )

    return ctx.start(Job(f"Running production's gate on {ctx.env}", ctx.env), work)
