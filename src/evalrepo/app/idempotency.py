"""One run for each idempotency key. A key is a file of its own under the git folder, so no run is scanned."""

from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from evalrepo.app.caller import Caller, execute_plan
from evalrepo.errors import Conflict, EvalrepoError, Location
from evalrepo.names import digest
from evalrepo.runs.plan import Options, Plan, plan_resume
from evalrepo.runs.run import Run
from evalrepo.runs.score import RunState
from evalrepo.runs.store.codec import from_json, to_line
from evalrepo.runs.store.journal import open_store


class KeyConflict(Conflict):
    """The key belongs to another request."""


class StillRunning(Conflict):
    """The key's run is going on elsewhere."""


@dataclass(frozen=True, slots=True)
class _Claim:
    request: str
    run: str


def execute_once(caller: Caller, plan: Plan, key: str, *, wait: bool = True) -> Run:
    """Execute the plan, or rejoin the run that this key started. Waiting ends at the plan's time limit."""
    path = _path(plan, key)
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        run_id = claimed_run(plan, key)
        going_on = f"{f'run {run_id}' if run_id else 'a run'} with this idempotency key is still going on"
        if wait:
            caller.tell(f"Waiting: {going_on}.")
        try:
            lock.acquire(timeout=(plan.timeout or -1) if wait else 0)
        except Timeout:
            raise StillRunning(going_on, fix="Repeat the request later to rejoin it.") from None
    try:
        return execute_plan(caller, _rejoin_or_claim(caller, plan, key))
    finally:
        lock.release()


def claimed_run(plan: Plan, key: str) -> str | None:
    """The id of the run that the key started, if any. Raises if that was for a different request."""
    path = _path(plan, key)
    if not path.exists():
        return None
    try:
        claim = from_json(_Claim, path.read_bytes())
    except ValueError:
        raise EvalrepoError(
            "the record of this idempotency key is damaged", where=Location(str(path)), fix="Use a new key."
        ) from None
    if claim.request != _request_digest(plan):
        raise KeyConflict(
            f"this idempotency key belongs to run {claim.run}, whose request was different",
            fix="Use a new key, or the same questions, commit, settings and options.",
        )
    return claim.run


def _rejoin_or_claim(caller: Caller, plan: Plan, key: str) -> Plan:
    repository, run_id = plan.setup.source.repository, claimed_run(plan, key)
    # The claimed run is missing if it could not start, or was pruned.
    if run_id and (store := open_store(repository)).has(run_id):
        caller.tell(f"Rejoining run {run_id}, which has this idempotency key.")
        if store.outline(run_id).grading.status == "interrupted":
            return plan_resume(
                repository, run_id, Options(concurrency=plan.concurrency, timeout=plan.timeout)
            )
        run = store.load(run_id)
        return replace(plan, state=RunState(run.header, run.grading.occasion, []), finished=run)
    path = _path(plan, key)
    draft = path.with_suffix(".draft")
    draft.write_bytes(to_line(_Claim(_request_digest(plan), plan.state.header.id)))
    draft.replace(path)
    return plan


def _request_digest(plan: Plan) -> str:
    """A digest of all that decides the results and the gate. Concurrency and file paths do not count."""
    state = plan.state
    header = replace(state.header, id="", started_at="", dirty=False)
    return digest(
        [
            to_line(header).decode(),
            to_line(state.occasion.rules).decode(),
            state.occasion.expect_commit,
            state.baseline and state.baseline.side.id,
            [each.model_dump(mode="json", exclude={"path", "line"}) for each in state.cases],
        ]
    )


def _path(plan: Plan, key: str) -> Path:
    return plan.setup.source.repository.state_dir / "keys" / f"{digest([plan.state.header.root, key])}.json"
