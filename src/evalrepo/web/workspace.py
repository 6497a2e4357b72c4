"""The project that each route is given, with the server's jobs."""

from typing import Annotated

from fastapi import Depends, Request

from evalrepo.app.cache import CachedProject, Caches
from evalrepo.web.jobs import Jobs


class Workspace(CachedProject):
    """For one thread at a time. A job takes its own from `fork`."""

    def __init__(
        self, caches: Caches, jobs: Jobs, author: tuple[str, str] | None, env: str | None = None
    ) -> None:
        super().__init__(caches, author, env)
        self.jobs = jobs

    def fork(self, env: str | None = None) -> "Workspace":
        return Workspace(self._caches, self.jobs, self.repository.author, env or self._env)


async def _workspace(request: Request) -> Workspace:
    state = request.app.state
    return Workspace(state.caches, state.jobs, state.access.author(request))


Here = Annotated[Workspace, Depends(_workspace)]
