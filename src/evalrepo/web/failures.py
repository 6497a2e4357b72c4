"""Every refusal and failure, in one shape: JSON for the API and for scripts, and a page for a person."""

import json

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException

from evalrepo.errors import Conflict, EvalrepoError, NotFound, Problem, error_data
from evalrepo.runs import SCHEMA_VERSION
from evalrepo.web.jobs import crashed
from evalrepo.web.templating import render


def refusal(request: Request, status: int, message: str, fix: str | None = None) -> Response:
    """The guard's refusal. For a person it is plain text, since the style sheet would be refused too."""
    error = EvalrepoError(message, fix=fix)
    response = _as_json(error, status) if _wants_json(request) else PlainTextResponse(f"{error}\n", status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def handle_failures(app: FastAPI) -> None:
    for kind in (EvalrepoError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _error_response)


def _error_response(request: Request, raised: Exception) -> Response:
    error, status = _error_and_status(raised)
    if _wants_json(request):
        response = _as_json(error, status)
    else:
        response = render("failure.html", {"error": error, "status": status}, status)
    if isinstance(raised, HTTPException):
        response.headers.update(raised.headers or {})
    return response


def _error_and_status(raised: Exception) -> tuple[EvalrepoError, int]:
    match raised:
        case NotFound():
            return raised, 404
        case Conflict():
            return raised, 409
        case EvalrepoError():
            return raised, 422
        case RequestValidationError():
            faults = [
                Problem(f"{'.'.join(map(str, each['loc']))}: {each['msg']}") for each in raised.errors()
            ]
            return EvalrepoError("the request is not valid", problems=faults), 422
        case HTTPException():
            return EvalrepoError(raised.detail.lower()), raised.status_code
    return crashed(raised), 500


def _wants_json(request: Request) -> bool:
    return request.scope["path"].startswith("/api") or request.headers.get("accept") == "application/json"


class _AsciiJson(JSONResponse):
    """JSON in ASCII, since a message may quote a lone surrogate, which UTF-8 cannot hold."""

    def render(self, content: object) -> bytes:
        return json.dumps(content).encode()


def _as_json(error: EvalrepoError, status: int) -> Response:
    return _AsciiJson({"schema_version": SCHEMA_VERSION, "error": error_data(error)}, status)
