"""The parts that the routes' responses share."""

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field

from evalrepo.runs import SCHEMA_VERSION
from evalrepo.runs.cost import Estimate

FAILURES = {"4XX": "Refused, with the cause.", "5XX": "A bug, or a fault of the machine."}


class Shown(BaseModel):
    """It lets through the fields that `--json` gains."""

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
