"""Find the runs that people name for a comparison, and refuse pairs that cannot be compared."""

from collections.abc import Sequence
from pathlib import Path

from evalrepo.errors import EvalrepoError, NotFound
from evalrepo.evaluations.case import Case
from evalrepo.git.repository import Repository
from evalrepo.grading.baseline import Baseline, definition_digests
from evalrepo.grading.comparison import Comparison, compare
from evalrepo.grading.gate import FAILED, PASSED, UNMEASURED, listed
from evalrepo.runs.run import Header, Run
from evalrepo.runs.score import check_same_judge
from evalrepo.runs.source import environment_names
from evalrepo.runs.store.baselines import pin, pinned
from evalrepo.runs.store.journal import open_store
from evalrepo.runs.store.refs import Store


def find_run(repository: Repository, name: str, folder: Path) -> Run:
    """A report's file (from `folder`), an environment's baseline, or a stored run."""
    if name.lower().endswith(".json") or (folder / name).is_file():
        from evalrepo.runs.report import read_report

        return read_report(folder / name, name)
    return find_stored(repository, name)


def find_stored(repository: Repository, name: str) -> Run:
    """An environment's baseline, or a stored run. It never reads a file by that name."""
    store = open_store(repository)
    if name != "latest" and (held := pinned(store, name)):
        ids = store.grading_ids(held.run)
        if held.grading not in ids:
            raise EvalrepoError(
                f"{name}'s baseline, run {held.run}, is not in this clone", fix="Run `evalrepo sync --runs`."
            )
        return store.load(held.run, ids.index(held.grading) + 1)
    if name in environment_names(repository):
        fix = "Promote a run with `evalrepo runs baseline RUN`, or fetch one with `evalrepo sync --runs`."
        raise NotFound(f"{name} has no baseline", fix=fix)
    return store.load(store.resolve(name))


def as_baseline(run: Run) -> Baseline:
    """Only what passed in a baseline can regress, so one with holes would hide regressions."""
    fault = {"interrupted": "it is incomplete", "failed": "it measured nothing"}.get(run.grading.status)
    if fault := "it is one shard of a run" if run.header.shard else fault:
        raise EvalrepoError(
            f"run {run.header.id} cannot be a baseline: {fault}", fix="Resume or join it, or choose another."
        )
    return run.as_baseline()


def pin_baseline(store: Store, name: str, environment: str | None) -> tuple[Run, str]:
    run = store.load(store.resolve(name))
    as_baseline(run)
    if not (environment := environment or (None if run.header.target else run.header.environment)):
        raise EvalrepoError(
            f"run {run.header.id} is not one environment's own", fix="Say whose baseline it is, with --env."
        )
    pin(store, environment, run.header.id, run.grading.occasion.id)
    return run, environment


def check_comparable(baseline: Baseline, header: Header, cases: Sequence[Case]) -> None:
    """A suite must equal its baseline. The repository's own questions may change, and are then listed apart."""
    if header.kind != "submitted":
        return
    before = {standing.key: (standing.asked, standing.test) for standing in baseline.standings}
    now = {case.key: definition_digests(case) for case in cases}
    keys = now.keys() if header.shard else now.keys() | before.keys()
    if differing := sorted("/".join(key) for key in keys if before.get(key) != now.get(key)):
        raise EvalrepoError(
            f"the suite's questions, answers or tolerances differ from its baseline's: {listed(differing)}",
            fix="Make a new baseline by running this suite.",
        )


def compare_runs(before: Run, after: Run) -> tuple[Comparison, int]:
    """With the exit code: as for a run, what could not be measured wins over a regression."""
    check_same_judge(before.side.judge, after.side.judge)
    comparison = compare(before.as_baseline(), after.side, after.results, filtered=after.header.is_partial)
    statuses = {before.grading.status, after.grading.status}
    partial = before.header.shard or after.header.shard or statuses & {"interrupted", "failed"}
    nothing = not (comparison.rates or comparison.redefined or comparison.latency)
    incomplete = after.grading.summary.official.errors or partial or nothing
    return comparison, UNMEASURED if incomplete else FAILED if comparison.regressions else PASSED
