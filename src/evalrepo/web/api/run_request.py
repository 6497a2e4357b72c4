"""What a client may choose for a run, and the plan that comes of it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from evalrepo import limits
from evalrepo.app import run as app
from evalrepo.evaluations.evaluation import QuestionStatus
from evalrepo.formats.suite import Suite
from evalrepo.settings.rates import PassRate
from evalrepo.web.api.parameters import Asked, Name, described_by
from evalrepo.web.api.paying import Yes

_WEEK = 7 * 24 * 3600


class RunScope(Asked):
    """All empty means every question that runs."""

    evaluations: tuple[Name, ...] = ()
    tags: tuple[Name, ...] = ()
    statuses: tuple[QuestionStatus, ...] = ()
    questions: tuple[Name, ...] = ()
    archived: bool = False
    layer: Literal["e2e", "retrieval", "generation", "action", "all"] = "e2e"


class RunRequest(Asked):
    """The options of `evalrepo run`."""

    scope: RunScope = RunScope()
    suite: Annotated[dict[str, Any], described_by(Suite)] | None = Field(
        None, description="Ask these questions, as a `submitted` run."
    )
    target: Name | None = None
    repeat: int | None = Field(None, ge=1, le=limits.REPEATS)
    concurrency: int | None = Field(None, ge=1, le=limits.CONCURRENCY)
    min_pass_rate: PassRate | None = None
    baseline: Name | None = Field(None, description="A stored run, or an environment for its baseline.")
    expect_commit: Name | None = None
    frozen: bool = False
    timeout: float | None = Field(None, gt=0, le=_WEEK, description="Seconds for the whole run.")
    budget: float | None = Field(None, gt=0, allow_inf_nan=False)
    yes: Yes = False

    def for_app(self, env: str) -> app.RunRequest:
        chosen = {name: value for name, value in self if name not in ("scope", "yes")}
        return app.RunRequest(env=env, **dict(self.scope), **chosen)
