"""Where trusted queries, and the agent's own, are run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from evalrepo.definitions.warehouse_settings import WarehouseSettings
from evalrepo.grading.evidence import QueryResult


class Warehouse(Protocol):
    dialect: str  # sqlglot's name
    enforces_read_only: bool  # False: only the guard and the role's grants stop a write

    def query(self, sql: str, parameters: Mapping[str, object] | None = None) -> QueryResult:
        """Run one read-only statement, from any thread. A bad query or an outage is a result.

        `:name` is a placeholder only where `parameters` has that name.
        """

    def close(self) -> None:
        """Interrupt the queries in flight and give up the connections."""


def open_warehouse(settings: WarehouseSettings, root: Path) -> Warehouse:
    """Check the settings and load any files. A server is not contacted before the first query."""
    from evalrepo.references.guarded_warehouse import GuardedWarehouse

    if settings.url is None or settings.url.startswith("duckdb:"):
        from evalrepo.references.duckdb_database import DuckDBDatabase

        return GuardedWarehouse(DuckDBDatabase(settings, root), settings)

    from evalrepo.references.sqlalchemy_database import SQLAlchemyDatabase

    return GuardedWarehouse(SQLAlchemyDatabase(settings, root), settings)
