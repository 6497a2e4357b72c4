"""What routes ask FastAPI for."""

from typing import Annotated

from fastapi import Depends, Request

from evalrepo.web.workspace import Workspace


async def _workspace(request: Request) -> Workspace:
    return Workspace(request.app.state.shared, request.app.state.access.author(request))


Here = Annotated[Workspace, Depends(_workspace)]
