"""What all the routes share: the parts of requests and replies, paging, saving, and the checks on each request."""

import re
from collections.abc import Callable, Coroutine, Sequence, Sized
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from evalrepo.app.caller import Caller, CostNotApproved
from evalrepo.app.editing import Applied, Destination
from evalrepo.app.merge_patch import check_text, read_json
from evalrepo.app.run import Estimate
from evalrepo.changes.change import Change
from evalrepo.errors import EvalrepoError, error_data, problem_data
from evalrepo.names import did_you_mean
from evalrepo.runs import SCHEMA_VERSION
from evalrepo.web.jobs import Here

LONGEST_NAME = 500
LONGEST_WORDS = 10_000

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Words = Annotated[str, Field(pattern=r"\S", max_length=LONGEST_WORDS)]
Env = Annotated[Name, Query(description="The environment whose branch is read or changed.")]


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")


Yes = Annotated[bool, Field(description="Make paid calls. Without it they are refused with an estimate.")]


class ApiCaller(Caller):
    how_to_approve = 'Confirm it with "yes": true.'


FAILURES = {"4XX": "Refused, with the cause.", "5XX": "A bug, or a fault of the machine."}


class Shown(BaseModel):
    """Part of a reply. It may have more fields than those listed here."""

    model_config = ConfigDict(extra="allow")


class Reply(BaseModel):
    schema_version: int = SCHEMA_VERSION


class AtCommit(Reply):
    environment: str
    commit: str = Field(description="Send it as `base` with a change to what was read.")


class ShownProblem(Shown):
    severity: str
    message: str
    fix: str | None
    file: str | None
    line: int | None
    column: int | None


class ShownError(ShownProblem):
    problems: list[ShownProblem]


class Failure(Reply):
    error: ShownError
    estimate: Estimate | None = Field(None, description="Only with status 402.")


def as_response(reply: Reply, status: int = 200, without: set[str] | None = None) -> Response:
    return Response(reply.model_dump_json(exclude=without), status, media_type="application/json")


T = TypeVar("T")


class Paged(Reply):
    total: int = Field(description="The items on all pages together.")
    more: bool = Field(description="Whether any come after this page.")


class _Extent(TypedDict):
    total: int
    more: bool


@dataclass(frozen=True)
class Window:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    offset: Annotated[int, Query(ge=0)] = 0

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset : self.offset + self.limit]

    def extent(self, items: Sized) -> _Extent:
        return {"total": len(items), "more": self.offset + self.limit < len(items)}


Page = Annotated[Window, Depends()]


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
                # FastAPI wraps whatever reading the body raises in an error of its own.
                raise (error.__cause__ if isinstance(error.__cause__, EvalrepoError) else error) from None
            except CostNotApproved as error:
                failure = Failure.model_validate({"error": error_data(error), "estimate": error.estimate})
                return as_response(failure, 402)

        return strictly


def _query_names(dependant: Dependant) -> set[str]:
    return {each.alias for each in dependant.query_params}.union(*map(_query_names, dependant.dependencies))


def _check_address(request: Request, known: set[str]) -> None:
    """Refuse unknown parameters, since a misspelt `env` would send a change to production."""
    check_text(request.scope["path"])
    for name, value in request.query_params.multi_items():
        if name not in known:
            fix = did_you_mean(name[:80], known, "parameters here")
            raise EvalrepoError(f"unknown parameter {name[:80]!r}", fix=fix)
        check_text(value)


class Saved(AtCommit):
    changed: bool = Field(description="False where no commit was needed or asked for.")
    changes: list[Change]
    warnings: list[ShownProblem]


@dataclass(frozen=True)
class Committer:
    workspace: Here
    base: Annotated[
        str | None,
        Query(
            pattern="^[0-9a-f]{7,40}$",
            description="The commit that was read. Newer changes are merged with this one, or it is refused.",
        ),
    ] = None
    message: Annotated[Words | None, Query(description="The commit's message.")] = None
    new_env: Annotated[
        Name | None, Query(description="Make this environment from the other, and commit there.")
    ] = None

    def to(self, env: str, *, dry_run: bool = False) -> Destination:
        return Destination(env, self.base, self.message, self.new_env, dry_run=dry_run)


Saving = Annotated[Committer, Depends()]


def saved_data(done: Applied) -> dict[str, Any]:
    return {
        "environment": done.environment,
        "commit": done.commit,
        "changed": done.changed,
        "changes": done.changes,
        "warnings": [*map(problem_data, done.warnings)],
    }
