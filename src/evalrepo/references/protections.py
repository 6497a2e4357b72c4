"""What each database behind SQLAlchemy does by itself to keep a query read-only and to stop it."""

import math
import sqlite3
from typing import Any

import sqlalchemy

from evalrepo import limits
from evalrepo.references.database import Failure


class Protection:
    """A database of which nothing is known: the guard and the role's grants are all there is."""

    defaults: tuple[str, ...] = ()  # run before `setup`, which may override them
    before_query: tuple[str, ...] = ()

    def __init__(self, timeout: float) -> None:
        self.connect_args: dict[str, object] = {}
        # The server's own limit comes later than ours. It ends a query whose client was killed.
        self.seconds = min(math.ceil(timeout) + 1, 2_000_000)

    def lock(self, connection: sqlalchemy.Connection) -> object:
        """Runs after `setup`. Returns what `interrupt` needs to find this session."""
        return None

    def interrupt(self, engine: sqlalchemy.Engine, driver: Any, session: object) -> None:
        if cancel := getattr(driver, "cancel", None):
            cancel()

    def blame(self, error: BaseException) -> Failure | None:
        """For errors that are not the query's fault although the connection lives."""
        return None


class _PostgreSQL(Protection):
    defaults = ("SET TIME ZONE 'UTC'",)

    def __init__(self, timeout: float) -> None:
        super().__init__(timeout)
        self.before_query = (
            # For each transaction, so that it holds behind a pooler too.
            "SET TRANSACTION READ ONLY",
            f"SELECT set_config('statement_timeout', '{self.seconds}s', true),"
            " set_config('standard_conforming_strings', 'on', true),"  # as the guard reads strings
            " set_config('cursor_tuple_fraction', '1', true)",  # plan for all rows, not the first few
        )

    def interrupt(self, engine: sqlalchemy.Engine, driver: Any, session: object) -> None:
        if cancel := getattr(driver, "cancel_safe", None):  # psycopg's `cancel` blocks every thread
            cancel()
        else:
            super().interrupt(engine, driver, session)

    def blame(self, error: BaseException) -> Failure | None:
        state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        # Connection, rollback, resources, a lock, the operator, the system, an internal error.
        return "error" if state.startswith(("08", "40", "53", "55P03", "57", "58", "XX")) else None


class _SQLite(Protection):
    _OUTAGES = ("BUSY", "LOCKED", "NOMEM", "IOERR", "CORRUPT", "FULL", "CANTOPEN", "NOTADB")
    _READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)

    def __init__(self, timeout: float) -> None:
        super().__init__(timeout)
        self.connect_args = {"check_same_thread": False}

    def lock(self, connection: sqlalchemy.Connection) -> None:
        # `select 1` alone would succeed on a file that is no database.
        connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").close()
        connection.exec_driver_sql("PRAGMA query_only = ON")
        driver: Any = connection.connection.driver_connection
        driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.QUERY_BYTES)
        driver.set_authorizer(self._authorize)

    def interrupt(self, engine: sqlalchemy.Engine, driver: Any, session: object) -> None:
        driver.interrupt()

    def blame(self, error: BaseException) -> Failure | None:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        return "error" if name.startswith(self._OUTAGES) else None

    def _authorize(self, action: int, subject: str | None, *_: str | None) -> int:
        # SQLite asks to update its catalogue on first meeting a table function such as json_each.
        allowed = action in self._READING or (action, subject) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


class _MySQL(Protection):
    defaults = ("SET time_zone = '+00:00'",)

    def lock(self, connection: sqlalchemy.Connection) -> object:
        connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        connection.exec_driver_sql(
            f"SET SESSION max_statement_time = {self.seconds}"
            if getattr(connection.dialect, "is_mariadb", False)
            else f"SET SESSION max_execution_time = {self.seconds * 1000}"
        )
        return connection.exec_driver_sql("SELECT CONNECTION_ID()").scalar_one()

    def interrupt(self, engine: sqlalchemy.Engine, driver: Any, session: object) -> None:
        with engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {session}")


PROTECTIONS: dict[str, type[Protection]] = {
    "postgresql": _PostgreSQL,
    "sqlite": _SQLite,
    "mysql": _MySQL,
    "mariadb": _MySQL,
}
