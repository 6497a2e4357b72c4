"""Start a run as a job, and answer once it is known which run that is."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from evalrepo.runs.idempotency import claimed_run, execute_once
from evalrepo.runs.plan import Plan, estimate_of, unanswered
from evalrepo.runs.run import Run
from evalrepo.web.api.paying import confirm_cost
from evalrepo.web.api.stored import running_job
from evalrepo.web.jobs import Job
from evalrepo.web.workspace import Workspace

Execute = Callable[[Plan], Run]

# A repeat must find the first request's job, not only its hold on the key.
_CLAIMING = threading.Lock()


def launch(
    workspace: Workspace,
    title: str,
    env: str,
    run_id: str | None,
    work: Callable[[Execute], object],
    yes: bool,
) -> str:
    """The id of the run that `work` executes. What it raises before then is raised here."""
    job = Job(title, env, run_id, allowance=math.inf)
    began: Future[str] = Future()

    def execute(plan: Plan) -> Run:
        if plan.finished:
            began.set_result(plan.finished.header.id)
            return plan.finished
        confirm_cost(estimate_of(plan), yes=yes)
        job.run_id, job.total = plan.state.header.id, len(unanswered(plan.state))
        began.set_result(job.run_id)
        return job.execute(plan)

    def carry_out(_: Job) -> object:
        try:
            return work(execute)
        except Exception as error:
            if not began.done():
                began.set_exception(error)
            raise

    return began.result() if workspace.jobs.start(job, carry_out) is job else job.id


def launch_plan(workspace: Workspace, plan: Plan, env: str, key: str | None, *, yes: bool) -> str:
    """The plan's repository goes to the job's thread, so it must not be that of `workspace`."""
    if key is None:
        return launch(workspace, "Run", env, plan.state.header.id, lambda execute: execute(plan), yes)
    with _CLAIMING:
        claimed = claimed_run(plan, key)
        if claimed and running_job(workspace, claimed):
            return claimed
        if not (claimed and workspace.store.has(claimed)):
            claimed = plan.state.header.id
        elif workspace.store.outline(claimed).grading.status != "interrupted":
            return claimed
        return launch(workspace, "Run", env, claimed, partial(execute_once, plan, key, wait=False), yes)
