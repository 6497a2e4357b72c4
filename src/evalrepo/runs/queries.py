"""Run trusted queries and the agent's own, and keep secrets out of what comes back."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evalrepo.definitions.case import Case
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
    """The warehouse opens when it is first needed, and again after `close`, so that a second reading is fresh."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.root = root
        self.secrets = settings.secrets
        self._settings = settings
        self._slots = threading.Semaphore(_AT_ONCE)
        self._opening = threading.Lock()
        self._warehouse: Warehouse | None = None

    def warehouse(self) -> "Warehouse":
        from evalrepo.references.warehouse import open_warehouse

        with self._opening, located(self._settings.place_of("warehouse")):
            self._warehouse = self._warehouse or open_warehouse(self._settings.warehouse(), self.root)
            return self._warehouse

    def prepare(self, cases: Iterable[Case]) -> None:
        """Open what these questions' queries need, so that bad settings show before anything is asked."""
        if any(case.query_key for case in cases):
            self.warehouse()

    def close(self) -> None:
        warehouse, self._warehouse = self._warehouse, None
        if warehouse:
            warehouse.close()

    def run(self, sql: str) -> QueryResult:
        with self._slots:
            return self._clean((warehouse := self.warehouse()).query(sql), warehouse.dialect)

    def read(self, case: Case) -> QueryResult:
        if case.metric and case.expect.metric:
            from evalrepo.references.metrics import read_metric

            warehouse = self.warehouse()
            return self._clean(read_metric(warehouse, case.metric, case.expect.metric), warehouse.dialect)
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

    def _clean(self, result: QueryResult, dialect: str) -> QueryResult:
        result = replace(self.secrets.scrub(result), dialect=dialect or None)
        return replace(result, error=shorten(result.error)) if result.error else result


def shorten(message: str) -> str:
    """For scrubbed text only. Both ends are kept: a traceback says the most at its end."""
    message = message.encode(errors="replace").decode()
    half = _LONGEST_ERROR // 2
    return message if len(message) <= _LONGEST_ERROR else f"{message[:half]} […] {message[-half:]}"
