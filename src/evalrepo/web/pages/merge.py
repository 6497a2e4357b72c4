"""The environments, and the merge of one into production."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.errors import EvalrepoError
from evalrepo.names import PRODUCTION
from evalrepo.versions import environments
from evalrepo.versions.commit import is_protected
from evalrepo.versions.merge import Promotion, promote
from evalrepo.web.jobs import Job
from evalrepo.web.pages.visit import Paged, Visit

router = APIRouter()


@router.get("/environments")
def list_(visit: Visit) -> Response:
    workspace, repository = visit.workspace, visit.workspace.repository
    tips = (*repository.refs("refs/heads/").items(), *repository.refs("refs/remotes/").items())
    standings = workspace.remember(
        ("environments", tips, workspace.runs_state), lambda: environments.list_environments(repository)
    )
    return visit.show("environments.html", standings=standings)


@router.post("/environments")
def create(
    visit: Visit, name: Annotated[str, Form()], start: Annotated[str, Form()] = PRODUCTION
) -> Response:
    environments.create(visit.workspace.repository, name.strip(), visit.workspace.source(start).commit or "")
    notice = visit.notice([f"You are in {name}. What you save here reaches production only by a merge."])
    return visit.go(visit.link(env=name.strip(), notice=notice))


@router.post("/environments/delete")
def delete(visit: Visit, name: Annotated[str, Form()]) -> Response:
    environments.delete(visit.workspace.repository, name, force=False, remote=False)
    return visit.go(
        visit.link("environments", env=PRODUCTION, notice=visit.notice([f"Deleted {name}. Its runs stay."]))
    )


@router.get("/merge")
def review(visit: Visit, page: int = 1) -> Response:
    if visit.env == PRODUCTION:
        return visit.go(visit.link("environments"))
    workspace, repository = visit.workspace, visit.workspace.repository

    def work_out() -> Promotion:
        found = promote(repository, visit.env, accept=None, dry_run=True, execute=None)
        return replace(found, changes=tuple(sorted(found.changes, key=lambda change: not change.weakens)))

    production = workspace.source(PRODUCTION).branch or ""
    try:
        found = workspace.remember(
            ("merge", visit.env, visit.source.commit, *repository.branch_tips(production)), work_out
        )
    except EvalrepoError as error:
        return visit.show("merge.html", promotion=None, error=error)
    return visit.show(
        "merge.html",
        promotion=found,
        paged=Paged.of(found.changes, page),
        by_request=is_protected(repository),
    )


@router.post("/merge")
def merge(
    visit: Visit,
    seen: Annotated[str, Form()],
    accept: Annotated[str, Form()] = "",
    dry_run: Annotated[bool, Form()] = False,
) -> Response:
    def work(job: Job) -> Promotion:
        repository = visit.workspace.fork().repository
        return promote(
            repository,
            visit.env,
            accept=accept.strip() or None,
            dry_run=dry_run,
            execute=job.execute,
            seen=seen,
        )

    return visit.start(Job(f"Running production's gate on {visit.env}", visit.env), work)
