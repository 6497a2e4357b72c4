"""Read the references and the fingerprint again after the answers, to see whether the data held still."""

import glob
import hashlib
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from evalrepo.agents.protocol import AgentFailure
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Case
from evalrepo.grading.evidence import QueryResult, Reference
from evalrepo.grading.stability import same_rows
from evalrepo.names import digest
from evalrepo.runs.plan import Plan
from evalrepo.runs.queries import Queries, shorten
from evalrepo.settings.environment import FingerprintSettings

_SECONDS = 60


def read_fingerprint(settings: FingerprintSettings, queries: Queries) -> str:
    if settings.sql:
        result = queries.run(settings.sql)
        if result.table is None:
            raise EvalrepoError(f"the fingerprint's query failed: {result.error}")
        return digest(sorted(map(digest, result.table.rows)))
    if settings.url:
        from evalrepo.agents.client import Service

        try:
            with (
                closing(Service(settings.url, settings.headers, _SECONDS)) as service,
                service.call("GET") as reply,
            ):
                reply.check()
                return digest(reply.text())
        except AgentFailure as failure:
            raise EvalrepoError(
                f"the fingerprint cannot be read: {shorten(queries.secrets.scrub(str(failure)))}"
            ) from None
    return digest(digests) if (digests := file_digests(settings.files, queries.root)) else ""


def file_digests(patterns: tuple[str, ...], root: Path) -> dict[str, str]:
    names = {name for pattern in patterns for name in glob.glob(pattern, root_dir=root, recursive=True)}
    digests = {}
    try:
        for name in (name for name in names if (root / name).is_file()):
            with (root / name).open("rb") as file:
                digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise EvalrepoError(f"a file cannot be read: {error}") from None
    return digests


def read_again(
    plan: Plan,
    asked: Sequence[Case],
    queries: Queries,
    keep: Callable[[Reference], None],
    stop: threading.Event,
    deadline: float | None,
) -> bool:
    state = plan.state
    queries.close()
    if plan.fingerprint and (earlier := state.occasion.fingerprint) and not earlier.moved:
        with suppress(EvalrepoError):  # the answers still count; the run says that this could not be read
            after = read_fingerprint(plan.fingerprint, queries)
            state.occasion = replace(state.occasion, fingerprint=replace(earlier, after=after))

    def note(key: str, result: QueryResult) -> None:
        first = state.references[key]
        held = first.result.table and result.table and same_rows(first.result.table, result.table)
        if not held or first.moved_to:
            keep(replace(first, moved_to=None if held else result))

    cases = {
        first.key: case
        for case in (asked if plan.read_twice else ())
        if (first := state.reference(case))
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
