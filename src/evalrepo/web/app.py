"""The application: the pages and the API, behind the guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from evalrepo import limits
from evalrepo.app.cache import Caches
from evalrepo.git.repository import Repository
from evalrepo.web import api, pages
from evalrepo.web.failures import handle_failures
from evalrepo.web.guard import Access, Guard
from evalrepo.web.jobs import Jobs


def create_app(repository: Repository, access: Access) -> ASGIApp:
    jobs = Jobs()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(jobs.stop_all)

    app = FastAPI(
        title="evalrepo",
        version=version("evalrepo"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # those pages load their script from the network
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        max_body_size=limits.REQUEST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.caches, app.state.jobs, app.state.access = Caches(repository), jobs, access
    handle_failures(app)
    app.include_router(api.router, prefix="/api")
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("evalrepo.web", "static")]))
    return Guard(app, access)
