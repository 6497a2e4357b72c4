"""What a client may choose for a run, and the plan that comes of it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from evalrepo import limits
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.evaluation import QuestionStatus
from evalrepo.formats.portable import as_json
from evalrepo.formats.suite import Suite, read_suite
from evalrepo.runs.compare import as_baseline, find_stored
from evalrepo.runs.plan import Options, Plan, plan_source
from evalrepo.runs.run import Scope
from evalrepo.runs.suites import plan_suites
from evalrepo.settings.rates import PassRate
from evalrepo.web.api.parameters import Asked, Name, described_by
from evalrepo.web.api.paying import Yes
from evalrepo.web.workspace import Workspace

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

    def plan(self, workspace: Workspace, env: str) -> Plan:
        options = Options(
            Scope(**dict(self.scope)),
            env=env,
            target=self.target,
            concurrency=self.concurrency,
            repeat=self.repeat,
            min_pass_rate=self.min_pass_rate,
            frozen=self.frozen,
            timeout=self.timeout,
            baseline=as_baseline(find_stored(workspace.repository, self.baseline)) if self.baseline else None,
            expect_commit=self.expect_commit,
            budget=self.budget,
        )
        if self.suite is None:
            return plan_source(workspace.source(env), options)
        if self.scope.evaluations:
            raise EvalrepoError(
                "one run cannot hold both a suite and evaluations", fix="Make a run for each."
            )
        return plan_suites(workspace.repository, [read_suite(as_json(self.suite), "suite")], options)
