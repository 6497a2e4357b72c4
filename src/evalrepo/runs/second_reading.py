"""Read the references and the fingerprint again after the answers, to see whether the data held still."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from evalrepo.definitions.case import Case
from evalrepo.errors import EvalrepoError
from evalrepo.grading.evidence import QueryResult, Reference
from evalrepo.grading.stability import same_rows
from evalrepo.runs.fingerprint import read_fingerprint
from evalrepo.runs.plan import Plan
from evalrepo.runs.queries import Queries


def read_again(
    plan: Plan,
    asked: Sequence[Case],
    queries: Queries,
    keep: Callable[[Reference], None],
    stop: threading.Event,
    deadline: float | None,
) -> bool:
    ledger = plan.ledger
    queries.close()
    if plan.fingerprint and (earlier := ledger.occasion.fingerprint) and not earlier.moved:
        with suppress(EvalrepoError):  # the answers still count; the run says that this could not be read
            after = read_fingerprint(plan.fingerprint, queries)
            ledger.occasion = replace(ledger.occasion, fingerprint=replace(earlier, after=after))

    def note(key: str, result: QueryResult) -> None:
        first = ledger.references[key]
        held = first.result.table and result.table and same_rows(first.result.table, result.table)
        if not held or first.moved_to:
            keep(replace(first, moved_to=None if held else result))

    cases = {
        first.key: case
        for case in (asked if plan.read_twice else ())
        if (first := ledger.reference(case))
        and first.result.table
        and not (first.moved_to and first.moved_to.table)
    }
    try:
        queries.prepare(cases.values())
    except EvalrepoError as error:
        for key in cases:
            note(key, QueryResult("", status="error", error=queries.secrets.scrub(str(error))))
        return True
    return queries.read_all(
        cases, lambda read: note(read.key, read.result), late=lambda _: True, stop=stop, deadline=deadline
    )
