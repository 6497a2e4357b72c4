"""Any database that SQLAlchemy has a URL for."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, StatementError
from sqlglot import Dialect

from evalrepo.definitions.warehouse_settings import WarehouseSettings
from evalrepo.errors import EvalrepoError
from evalrepo.references.database import Bound, Cursor, QueryFailed, database_file
from evalrepo.references.protections import PROTECTIONS, Protection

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


class SQLAlchemyDatabase:
    def __init__(self, settings: WarehouseSettings, root: Path) -> None:
        url = _parsed(settings.url or "", root)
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
            status = self._protection.blame(_cause(error)) or ("rejected" if self._answers() else "error")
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

    def _answers(self) -> bool:
        """Drivers do not agree on which exception means an outage, so ask whether the server is there."""
        if self._connection.invalidated:
            return False
        try:
            self._connection.rollback()
            return self._connection.dialect.do_ping(self._connection.connection)
        except Exception:
            return False


def _parsed(text: str, root: Path) -> sqlalchemy.URL:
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
