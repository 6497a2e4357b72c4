"""Connect to any database that SQLAlchemy has a URL for."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, StatementError
from sqlglot import Dialect

from evalrepo import limits
from evalrepo.errors import EvalrepoError
from evalrepo.settings.environment import WarehouseSettings
from evalrepo.warehouses.database import Bound, Cursor, Failure, QueryFailed, database_file

# By SQLAlchemy's name, where sqlglot's differs.
_DIALECTS = {
    "postgresql": "postgres",
    "cockroachdb": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "awsathena": "athena",
    "clickhousedb": "clickhouse",
}
_DIAGNOSTICS = ("primary", "detail", "hint")
# By the URL's driver, else its database.
_PACKAGES = {
    "psycopg": "psycopg[binary]",
    "psycopg2": "psycopg2-binary",
    "mysqldb": "mysqlclient",
    "mysql": "mysqlclient",
    "mysqlconnector": "mysql-connector-python",
    "mariadbconnector": "mariadb",
    "mariadb": "mysqlclient",
    "mssql": "pyodbc",
    "oracle": "oracledb",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "databricks": "databricks-sqlalchemy",
    "redshift": "sqlalchemy-redshift",
    "clickhouse": "clickhouse-sqlalchemy",
    "clickhousedb": "clickhouse-connect",
    "trino": "trino[sqlalchemy]",
    "awsathena": "PyAthena[SQLAlchemy]",
    **{name: name for name in ("pymysql", "pymssql", "pyodbc", "pg8000", "oracledb")},
}


class Protection:
    """How to make a session read-only and cancel its query.

    This base is for an unknown database, where the guard and the role's grants are all there is.
    """

    defaults: tuple[str, ...] = ()  # run before `setup`, which may override them
    before_query: tuple[str, ...] = ()

    def __init__(self, timeout: float) -> None:
        self.connect_args: dict[str, object] = {}
        # The server's own limit comes later than ours. It ends a query whose client was killed.
        self.seconds = min(math.ceil(timeout) + 1, 2_000_000)

    def lock(self, connection: sqlalchemy.Connection) -> object:
        """Make the session read-only, after `setup`. Returns what `interrupt` needs to find this session."""
        return None

    def interrupt(self, engine: sqlalchemy.Engine, driver: Any, session: object) -> None:
        if cancel := getattr(driver, "cancel", None):
            cancel()

    def classify(self, error: BaseException) -> Failure | None:
        """The status for an error that is not the query's fault although the connection lives, or else None."""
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

    def classify(self, error: BaseException) -> Failure | None:
        state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        # Connection, rollback, resources, a lock, the operator, the system, an internal error.
        return "error" if state.startswith(("08", "40", "53", "55P03", "57", "58", "XX")) else None


class _SQLite(Protection):
    _OUTAGES = ("BUSY", "LOCKED", "NOMEM", "IOERR", "CORRUPT", "FULL", "CANTOPEN", "NOTADB")
    _READ_ACTIONS = (
        sqlite3.SQLITE_SELECT,
        sqlite3.SQLITE_READ,
        sqlite3.SQLITE_FUNCTION,
        sqlite3.SQLITE_RECURSIVE,
    )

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

    def classify(self, error: BaseException) -> Failure | None:
        name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
        return "error" if name.startswith(self._OUTAGES) else None

    def _authorize(self, action: int, subject: str | None, *_: str | None) -> int:
        # SQLite asks to update its catalogue on first meeting a table function such as json_each.
        catalogue = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
        allowed = action in self._READ_ACTIONS or catalogue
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


class SQLAlchemyDatabase:
    def __init__(self, settings: WarehouseSettings, root: Path) -> None:
        url = _parse_url(settings.url or "", root)
        backend = url.get_backend_name()
        self._settings = settings
        self._protection = PROTECTIONS.get(backend, Protection)(settings.timeout)
        self._engine = _engine(url, settings.connect_args | self._protection.connect_args)
        self.dialect = _dialect(settings.dialect, backend)
        self.enforces_read_only = backend in PROTECTIONS
        self.paramstyle = self._engine.dialect.paramstyle

    def connect(self) -> "_Connection":
        # Here and below: drivers raise what they like, from their own errors to those of sockets.
        try:
            connection = _Connection(self._engine.connect(), self._protection)
        except Exception as error:
            raise QueryFailed("error", f"cannot reach the warehouse: {_message(error)}") from error
        try:
            connection.prepare(self._settings.setup)
        except Exception as error:
            connection.close()
            raise QueryFailed("error", f"`warehouse.setup` failed: {_message(error)}") from error
        return connection

    def close(self) -> None:
        self._engine.dispose()


class _Connection:
    def __init__(self, connection: sqlalchemy.Connection, protection: Protection) -> None:
        self._connection = connection
        self._driver = connection.connection.driver_connection
        self._protection = protection
        self._session: object = None

    def prepare(self, setup: tuple[str, ...]) -> None:
        for statement in (*self._protection.defaults, *setup):
            self._send(statement)
        self._connection.commit()  # PostgreSQL would undo a SET with the first rollback
        self._session = self._protection.lock(self._connection)
        self._connection.commit()

    @contextmanager
    def execute(self, sql: str, values: Bound) -> Iterator[Cursor]:
        try:
            for statement in self._protection.before_query:
                self._send(statement)
            with self._send(sql, values, stream=True) as result:
                yield Cursor(list(result.keys()), result.fetchmany)
        except QueryFailed:
            raise
        except Exception as error:
            status = self._protection.classify(_cause(error)) or ("rejected" if self._is_alive() else "error")
            raise QueryFailed(status, _message(error)) from error
        finally:
            with suppress(Exception):  # the connection is lost, and its transaction with it
                self._connection.rollback()

    def interrupt(self) -> None:
        self._protection.interrupt(self._connection.engine, self._driver, self._session)

    def close(self) -> None:
        with suppress(Exception):
            self._connection.close()

    def _send(
        self, sql: str, values: Bound = (), *, stream: bool = False
    ) -> sqlalchemy.CursorResult[tuple[object, ...]]:
        if self._connection.invalidated:
            # SQLAlchemy would connect again unasked, with neither `setup` nor the protections.
            raise QueryFailed("error", "the connection to the warehouse was lost")
        options = {"no_parameters": not values, "stream_results": stream}
        return self._connection.exec_driver_sql(sql, values or None, execution_options=options)

    def _is_alive(self) -> bool:
        """Ping the server, since drivers do not agree on which exception means an outage."""
        if self._connection.invalidated:
            return False
        try:
            self._connection.rollback()
            return self._connection.dialect.do_ping(self._connection.connection)
        except Exception:
            return False


def _parse_url(text: str, root: Path) -> sqlalchemy.URL:
    malformed = EvalrepoError(
        "the warehouse's URL is malformed",
        fix="Write it as postgresql://user:password@host:5432/database, with @ in a password as %40.",
    )
    try:
        url = sqlalchemy.make_url(text.strip())
    except (ArgumentError, ValueError):
        raise malformed from None  # their messages may quote the password
    if "@" in (url.host or ""):  # the end of the password, which a driver's message would show
        raise malformed
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        name = url.database or ""
        path = database_file(name.removeprefix("file:") if "uri" in url.query else name, root)
        return url.set(database=path.as_uri()).update_query_dict({"mode": "ro", "uri": "true"})
    return url


def _engine(url: sqlalchemy.URL, connect_args: dict[str, object]) -> sqlalchemy.Engine:
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=connect_args)
    except (ImportError, NoSuchModuleError):
        package = next(filter(None, map(_PACKAGES.get, reversed(url.drivername.split("+")))), None)
        raise EvalrepoError(
            f"no driver for {url.drivername}:// is installed",
            fix=f"Install it in the same Python environment: pip install '{package}'."
            if package
            else "Check the start of the URL, or install that database's SQLAlchemy dialect.",
        ) from None
    except (ArgumentError, ValueError, TypeError):
        raise EvalrepoError(
            f"the warehouse's URL is not one that {url.drivername} takes",
            fix="Check its slashes and options against the driver's documentation.",
        ) from None
    if engine.dialect.is_async:
        raise EvalrepoError(
            f"{url.drivername} is an asynchronous driver",
            fix=f"Start the URL with {url.get_backend_name()}:// instead.",
        )
    return engine


def _dialect(named: str | None, backend: str) -> str:
    name = (named or backend).lower()
    name = _DIALECTS.get(name, name)
    if Dialect.get(name):
        return name
    if named:
        raise EvalrepoError(
            f"{named!r} is not a SQL dialect that sqlglot knows",
            fix="Set `warehouse.dialect` to one such as postgres, snowflake, bigquery or tsql.",
        )
    return ""  # sqlglot's generic dialect


def _cause(error: Exception) -> BaseException:
    return error.orig if isinstance(error, StatementError) and error.orig else error


def _message(error: Exception) -> str:
    cause = _cause(error)
    # PostgreSQL's whole text quotes the DECLARE CURSOR that wraps the query.
    parts = (getattr(getattr(cause, "diag", None), f"message_{part}", None) for part in _DIAGNOSTICS)
    return "\n".join(filter(None, parts)) or str(cause).strip() or type(cause).__name__
