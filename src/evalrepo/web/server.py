"""The server: the pages and the API, behind the guard, on a port."""

import os
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from evalrepo import limits
from evalrepo.app.cache import Caches
from evalrepo.app.project import Project
from evalrepo.errors import EvalrepoError
from evalrepo.web import api, pages
from evalrepo.web.failures import handle_failures
from evalrepo.web.guard import Access, Guard
from evalrepo.web.jobs import Jobs


def _create_app(project: Project, access: Access) -> ASGIApp:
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
    app.state.caches, app.state.jobs, app.state.access = Caches(project.repository), jobs, access
    handle_failures(app)
    app.include_router(api.router, prefix="/api")
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("evalrepo.web", "static")]))
    return Guard(app, access)


class Server:
    """A server that takes its port when it is made, so that the address can be told before the first request."""

    def __init__(
        self,
        project: Project,
        host: str,
        port: int,
        public_url: str | None = None,
        author_header: str | None = None,
    ) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            fix = "Choose another with --port; 0 takes any free one."
            raise EvalrepoError(f"cannot listen on {host}, port {port}: {error.strerror}", fix=fix) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Taken out of the environment, which local agents and git's hooks inherit.
        given = os.environ.pop("EVALREPO_TOKEN", "").strip()
        self.token_was_given, self.port = bool(given), self._socket.getsockname()[1]
        self.access = Access.of(
            given or secrets.token_urlsafe(24), host, self.port, public_url, author_header
        )
        config = uvicorn.Config(
            _create_app(project, self.access),
            log_level="warning",  # an access log would hold the first visit's token
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,  # a page that watches a run never hangs up by itself
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
