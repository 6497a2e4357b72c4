"""Read the measures of a knowledge base that drift watches."""

import json
from contextlib import closing
from math import isfinite
from typing import Any

from evalrepo.agents.protocol import AgentFailure
from evalrepo.curation.drift_log import Reading
from evalrepo.definitions.curation_settings import CorpusMeasure
from evalrepo.errors import EvalrepoError
from evalrepo.runs.fingerprint import file_digests
from evalrepo.runs.queries import Queries, shorten

_SECONDS = 60


def read_measure(
    name: str, measure: CorpusMeasure, queries: Queries, files_before: dict[str, str]
) -> Reading:
    files: dict[str, str] = {}
    try:
        if measure.churn:
            files = {path: each[:12] for path, each in file_digests(measure.churn, queries.root).items()}
            if not (files or files_before):
                raise EvalrepoError("its patterns match no file")
            every = files.keys() | files_before.keys()
            value = (
                100 * sum(files.get(path) != files_before.get(path) for path in every) / len(every)
                if files_before
                else 0.0
            )
        else:
            value = float(_fetched(measure) if measure.url else _queried(measure.sql or "", queries))
        if not isfinite(value):
            raise ValueError(f"{value} is no number")
    except (EvalrepoError, AgentFailure, ValueError, TypeError) as error:
        return Reading(name, None, note=shorten(queries.secrets.scrub(str(error))))
    if measure.min is not None and value < measure.min:
        return Reading(name, True, value, f"below {measure.min:g}", files)
    if measure.max is not None and value > measure.max:
        return Reading(name, True, value, f"above {measure.max:g}", files)
    return Reading(name, False, value, files=files)


def _queried(sql: str, queries: Queries) -> str:
    result = queries.run(sql)
    if (
        not result.table
        or [len(row) for row in result.table.rows] != [1]
        or (cell := result.table.rows[0][0]) is None
    ):
        raise EvalrepoError(result.error or "its query gives no single number")
    return cell


def _fetched(measure: CorpusMeasure) -> Any:
    import jmespath

    from evalrepo.agents.service import Service

    with (
        closing(Service(measure.url or "", measure.headers, _SECONDS)) as service,
        service.call("GET") as reply,
    ):
        reply.check()
        return jmespath.search(measure.path or "@", json.loads(reply.text()))
