"""`runs import`: store the runs that reports tell of, joining shards into one."""

from collections.abc import Sequence
from dataclasses import replace

from evalrepo.errors import EvalrepoError
from evalrepo.grading.baseline import Baseline
from evalrepo.runs.compare import check_comparable
from evalrepo.runs.run import Run, new_id, now
from evalrepo.runs.score import check_same_judge, conclude
from evalrepo.runs.shards import join
from evalrepo.runs.store.refs import Store


def import_runs(store: Store, reports: Sequence[Run], baseline: Baseline | None) -> list[Run]:
    """All are checked before any is stored."""
    if any(report.header.shard for report in reports):
        runs = [join(reports, baseline)]
    else:
        runs = [_against(report, baseline) if baseline else report for report in reports]
    for run in runs:
        if run.header.root != store.root:
            raise EvalrepoError(
                f"run {run.header.id} belongs to the evaluations in {run.header.root}",
                fix="Name them with -C.",
            )
        if baseline:
            check_same_judge(baseline.side.judge, run.side.judge)
            check_comparable(baseline, run.header, [result.case for result in run.results])
    return [_store(store, run) for run in runs]


def _against(run: Run, baseline: Baseline) -> Run:
    """Another baseline may give another gate, so it is a grading of its own."""
    grading = run.grading
    occasion = replace(grading.occasion, id=new_id(grading.occasion.id), reason="import", at=now())
    return conclude(
        run.header,
        occasion,
        run.results,
        baseline,
        interrupted=grading.status == "interrupted",
        seconds=grading.seconds,
    )


def _store(store: Store, run: Run) -> Run:
    known = store.grading_ids(run_id := run.header.id)
    stored = (
        store.load(run_id, known.index(run.grading.occasion.id) + 1)
        if run.grading.occasion.id in known
        else store.add(run)
    )
    store.note_made(run_id)
    return stored
