"""Run trusted queries and the agent's own, and keep secrets out of what comes back."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepo.definitions.case import Case
from evalrepo.definitions.secrets import Secrets
from evalrepo.definitions.settings import Settings
from evalrepo.errors import located
from evalrepo.grading.evidence import QueryResult, Reference
from evalrepo.runs.run import now
from evalrepo.runs.workers import work_through

if TYPE_CHECKING:
    from evalrepo.references.warehouse import Warehouse

_AT_ONCE = 4  # kind to a shared warehouse, whatever the agent's concurrency
_LONGEST_ERROR = 2000


class Queries:
    def __init__(self, warehouse: "Warehouse", secrets: Secrets) -> None:
        self.warehouse = warehouse
        self._secrets = secrets
        self._slots = threading.Semaphore(_AT_ONCE)

    def run(self, sql: str) -> QueryResult:
        with self._slots:
            return self._clean(self.warehouse.query(sql))

    def read(self, case: Case) -> QueryResult:
        if case.metric and case.expect.metric:
            from evalrepo.references.metrics import read_metric

            return self._clean(read_metric(self.warehouse, case.metric, case.expect.metric))
        return self.run(case.expect.sql or "")

    def read_all(
        self,
        cases: Mapping[str, Case],
        keep: Callable[[Reference], None],
        *,
        late: Callable[[Case], bool],
        stop: threading.Event,
        deadline: float | None = None,
    ) -> bool:
        """Run each query once. `cases` holds one question for each query's key."""

        def read(key: str) -> None:
            reference = Reference(key, self.read(cases[key]), now(), late(cases[key]))
            if not stop.is_set():
                keep(reference)

        return work_through(list(cases), read, _AT_ONCE, stop, deadline)

    def _clean(self, result: QueryResult) -> QueryResult:
        result = self._secrets.scrub(result)
        return replace(result, error=shorten(result.error)) if result.error else result


@contextmanager
def open_queries(settings: Settings, root: Path) -> Iterator[Queries]:
    from evalrepo.references.warehouse import open_warehouse

    with located(settings.place_of("warehouse")):
        warehouse = open_warehouse(settings.warehouse(), root)
    with closing(warehouse):
        yield Queries(warehouse, settings.secrets)


def shorten(message: str) -> str:
    """For scrubbed text only. Both ends are kept: a traceback says the most at its end."""
    message = message.encode(errors="replace").decode()
    half = _LONGEST_ERROR // 2
    return message if len(message) <= _LONGEST_ERROR else f"{message[:half]} […] {message[-half:]}"
