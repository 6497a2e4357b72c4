"""What every route does with a request before it looks at it."""

import re
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from evalrepo.app.caller import CostNotApproved
from evalrepo.errors import EvalrepoError, error_data
from evalrepo.names import did_you_mean
from evalrepo.web.api.exact_json import check_text, read_json
from evalrepo.web.api.replies import Failure, as_response

_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;|$)", re.I)


def resource(tag: str) -> APIRouter:
    return APIRouter(route_class=_StrictRoute, tags=[tag])


class _ExactRequest(Request):
    async def body(self) -> bytes:
        if (data := await super().body()) and not _JSON.match(self.headers.get("content-type", "")):
            raise HTTPException(415, "send the body with `content-type: application/json`")
        return data

    async def json(self) -> Any:
        return await run_in_threadpool(read_json, await self.body())


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, known = super().get_route_handler(), _query_names(self.dependant)

        async def strictly(request: Request) -> Response:
            _check_address(request, known)
            try:
                return await handle(_ExactRequest(request.scope, request.receive))
            except HTTPException as error:
                # FastAPI puts words of its own over whatever the reading of a body raises.
                raise (error.__cause__ if isinstance(error.__cause__, EvalrepoError) else error) from None
            except CostNotApproved as error:
                failure = Failure.model_validate({"error": error_data(error), "estimate": error.estimate})
                return as_response(failure, 402)

        return strictly


def _query_names(dependant: Dependant) -> set[str]:
    return {each.alias for each in dependant.query_params}.union(*map(_query_names, dependant.dependencies))


def _check_address(request: Request, known: set[str]) -> None:
    """A misspelt `env` must not send a change to production."""
    check_text(request.scope["path"])
    for name, value in request.query_params.multi_items():
        if name not in known:
            fix = did_you_mean(name[:80], known, "parameters here")
            raise EvalrepoError(f"unknown parameter {name[:80]!r}", fix=fix)
        check_text(value)
