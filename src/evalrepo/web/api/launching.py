"""Start a run as a job, and answer once it is known which run that is."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evalrepo.app.caller import Caller, execute_plan
from evalrepo.app.idempotency import claimed_run, execute_once
from evalrepo.web.api.conventions import ApiCaller
from evalrepo.web.api.stored import running_job
from evalrepo.web.jobs import Job
from evalrepo.web.workspace import Workspace

if TYPE_CHECKING:
    from evalrepo.runs.cost import Estimate
    from evalrepo.runs.execute import Watcher
    from evalrepo.runs.plan import Plan

# A repeated request must find the first one's job, and not only its lock on the key.
_CLAIMING = threading.Lock()


class _ApiJob(Job):
    """A job whose request waits until its run starts. A cost is refused at once, unless it said `yes`."""

    def __init__(self, title: str, env: str, run_id: str | None, yes: bool) -> None:
        super().__init__(title, env, run_id)
        self.started: Future[str] = Future()
        self._request = ApiCaller(allow_cost=yes)

    def confirm(self, estimate: "Estimate") -> None:
        self._request.confirm(estimate)

    @contextmanager
    def progress(self, plan: "Plan", attempts: int) -> Iterator["Watcher"]:
        with super().progress(plan, attempts) as watch:
            self.started.set_result(plan.state.header.id)
            yield watch


def launch(
    workspace: Workspace,
    title: str,
    env: str,
    run_id: str | None,
    work: Callable[[Caller], object],
    yes: bool,
) -> str:
    """Start `work` as a job, and return the id of the run that it makes. What it raises before then is raised here."""
    job = _ApiJob(title, env, run_id, yes)

    def carry_out(_: Job) -> object:
        try:
            return work(job)
        except Exception as error:
            if not job.started.done():
                job.started.set_exception(error)
            raise

    return job.started.result() if workspace.jobs.start(job, carry_out) is job else job.id


def launch_plan(workspace: Workspace, plan: "Plan", env: str, key: str | None, *, yes: bool) -> str:
    """Start a planned run, or find the one that has this key. The job takes over the plan's repository."""
    if key is None:
        return launch(workspace, "Run", env, plan.state.header.id, lambda job: execute_plan(job, plan), yes)
    with _CLAIMING:
        claimed = claimed_run(plan, key)
        if claimed and running_job(workspace, claimed):
            return claimed
        if not (claimed and workspace.store.has(claimed)):
            claimed = plan.state.header.id
        elif workspace.store.outline(claimed).grading.status != "interrupted":
            return claimed
        return launch(
            workspace, "Run", env, claimed, lambda job: execute_once(job, plan, key, wait=False), yes
        )
