"""One run for each idempotency key. A key is a file of its own under the git folder, so no run is scanned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from evalrepo.errors import Conflict, EvalrepoError, Location
from evalrepo.names import digest
from evalrepo.runs.plan import Options, Plan
from evalrepo.runs.resume import plan_resume
from evalrepo.runs.run import Run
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


def execute_once(
    plan: Plan,
    key: str,
    execute: Callable[[Plan], Run],
    *,
    wait: bool = True,
    tell: Callable[[str], None] = lambda _: None,
) -> Run:
    """Carry out the plan, or rejoin the run that this key began. Waiting ends at the plan's time limit."""
    path = _path(plan, key)
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        run_id = claimed_run(plan, key)
        going_on = f"{f'run {run_id}' if run_id else 'a run'} with this idempotency key is still going on"
        if wait:
            tell(f"Waiting: {going_on}.")
        try:
            lock.acquire(timeout=(plan.timeout or -1) if wait else 0)
        except Timeout:
            raise StillRunning(going_on, fix="Repeat the request later to rejoin it.") from None
    try:
        return execute(_rejoin_or_claim(plan, key, tell))
    finally:
        lock.release()


def claimed_run(plan: Plan, key: str) -> str | None:
    """The id of the run that the key began, which must have been for the same request."""
    path = _path(plan, key)
    if not path.exists():
        return None
    try:
        claim = from_json(_Claim, path.read_bytes())
    except ValueError:
        raise EvalrepoError(
            "the record of this idempotency key is damaged", where=Location(str(path)), fix="Use a new key."
        ) from None
    if claim.request != _request(plan):
        raise KeyConflict(
            f"this idempotency key belongs to run {claim.run}, whose request was different",
            fix="Use a new key, or the same questions, commit, settings and options.",
        )
    return claim.run


def _rejoin_or_claim(plan: Plan, key: str, tell: Callable[[str], None]) -> Plan:
    repository, run_id = plan.setup.source.repository, claimed_run(plan, key)
    # A claim with no run is of one that could not start, or was pruned.
    if run_id and (store := open_store(repository)).has(run_id):
        tell(f"Rejoining run {run_id}, which has this idempotency key.")
        if store.outline(run_id).grading.status == "interrupted":
            return plan_resume(
                repository, run_id, Options(concurrency=plan.concurrency, timeout=plan.timeout)
            )
        return replace(plan, finished=store.load(run_id))
    path = _path(plan, key)
    draft = path.with_suffix(".draft")
    draft.write_bytes(to_line(_Claim(_request(plan), plan.state.header.id)))
    draft.replace(path)
    return plan


def _request(plan: Plan) -> str:
    """All that decides the results and the gate: not the pace, the reports, or where a file lies."""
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
