"""Drift: the last check's signals, and a new check."""

from functools import partial
from typing import Any

from fastapi import Response

from evalrepo.app.drift import Signal, check_drift, drift_status
from evalrepo.names import PRODUCTION
from evalrepo.web.api.conventions import Asked, Env, Reply, Yes, resource
from evalrepo.web.api.launching import launch
from evalrepo.web.api.runs import Running, accepted
from evalrepo.web.workspace import Here

router = resource("drift")


class DriftRequest(Asked):
    yes: Yes = False


class LastCheck(Reply):
    environment: str
    run: str | None
    alert: bool
    signals: list[Signal]


@router.get("/drift")
def read_drift(workspace: Here, env: Env = PRODUCTION) -> LastCheck:
    last = drift_status(workspace, env)
    return LastCheck(**vars(last), alert=any(each.alert for each in last.signals))


@router.post("/drift", response_model=Running, status_code=202)
def start_drift_check(
    workspace: Here, response: Response, body: DriftRequest | None = None, env: Env = PRODUCTION
) -> Any:
    """Its run counts as running until the signals are recorded."""
    work = partial(check_drift, workspace.fork(), env)
    return accepted(
        workspace, response, launch(workspace, "Drift check", env, None, work, bool(body and body.yes))
    )
