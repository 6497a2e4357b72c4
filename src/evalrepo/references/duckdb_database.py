"""Embedded DuckDB, over a database file or over CSV and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import duckdb

from evalrepo.definitions.warehouse_settings import WarehouseSettings
from evalrepo.errors import EvalrepoError
from evalrepo.references.data_files import find_tables, load_tables
from evalrepo.references.database import Bound, Cursor, QueryFailed, database_file
from evalrepo.references.duckdb_text import error_message, literal, quoted

_URL_START = "duckdb:///"
_SELF_CONTAINED = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,  # else a table's name may find a Python variable
}
# PIVOT is MULTI: DuckDB first makes a temporary type of the values to pivot on.
_READING = ("SELECT", "MULTI")
_OUTAGES = (duckdb.IOException, duckdb.ConnectionException, duckdb.FatalException, duckdb.InternalException)


class DuckDBDatabase:
    dialect = "duckdb"
    enforces_read_only = True
    paramstyle = "numeric_dollar"

    def __init__(self, settings: WarehouseSettings, root: Path) -> None:
        self._settings = settings
        self._hints: dict[str, str] = {}
        self._path = _file_of(settings.url, root) if settings.url else None
        tables = find_tables(settings.files, root)
        self._scratch = TemporaryDirectory(prefix="evalrepo-", ignore_cleanup_errors=True)
        if tables:
            # A database of their own, so that queries need no access to any file and cannot change it.
            self._path = Path(self._scratch.name, "warehouse_files.duckdb")
            try:
                with self._open(str(self._path), {}) as connection:
                    self._hints = load_tables(connection, tables, self._path.parent)
            except BaseException:
                self.close()
                raise

    def connect(self) -> "_Connection":
        # An instance for each connection: the lock on settings covers a whole instance, and would
        # refuse the `setup` of every connection after the first.
        try:
            connection = self._open(":memory:", self._settings.connect_args)
            if self._path:
                connection.execute(f"ATTACH {literal(str(self._path))} (TYPE duckdb, READ_ONLY)")
                attached = connection.execute(
                    "SELECT database_name FROM duckdb_databases() WHERE path NOTNULL"
                )
                connection.execute(f"USE {quoted(attached.fetchall()[0][0])}")
        except duckdb.Error as error:
            raise QueryFailed("error", f"cannot open the warehouse: {error_message(error)}") from error
        try:
            for statement in self._settings.setup:
                connection.execute(statement)
            connection.execute("SET enable_external_access = false; SET lock_configuration = true")
        except duckdb.Error as error:
            connection.close()
            raise QueryFailed("error", f"`warehouse.setup` failed: {error_message(error)}") from error
        return _Connection(connection, self._hints)

    def close(self) -> None:
        self._scratch.cleanup()

    def _open(self, database: str, options: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        # By default DuckDB spills into the working directory, which is the user's repository.
        spill = str(Path(self._scratch.name, uuid4().hex))
        connection = duckdb.connect(database, config={"temp_directory": spill, **options, **_SELF_CONTAINED})
        # Both the zone and the calendar would follow the machine's locale.
        connection.execute(
            "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false"
        )
        return connection


class _Connection:
    def __init__(self, connection: duckdb.DuckDBPyConnection, hints: dict[str, str]) -> None:
        self._connection = connection
        self._hints = hints

    @contextmanager
    def execute(self, sql: str, values: Bound) -> Iterator[Cursor]:
        try:
            statements = self._connection.extract_statements(sql)
            if [statement.type.name in _READING for statement in statements] != [True]:
                raise QueryFailed("rejected", "only one read-only query may run")
            self._connection.execute("BEGIN TRANSACTION READ ONLY")
            result = self._connection.execute(sql, values)
            yield Cursor([column[0] for column in result.description], result.fetchmany)
        except _OUTAGES as error:
            raise QueryFailed("error", error_message(error)) from error
        except (duckdb.Error, ArithmeticError, ValueError) as error:  # or a cell that Python cannot hold
            raise QueryFailed("rejected", self._explained(error, sql)) from error
        finally:
            with suppress(duckdb.Error):  # none was begun, or the error ended it
                self._connection.execute("ROLLBACK")

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        self._connection.close()

    def _explained(self, error: Exception, sql: str) -> str:
        message = error_message(error)
        if "VARCHAR" not in message and not isinstance(error, duckdb.ConversionException):
            return message
        return "\n".join([*(hint for hint, name in self._hints.items() if name in sql.lower()), message])


def _file_of(url: str, root: Path) -> Path | None:
    if url in ("duckdb://", f"{_URL_START}:memory:"):
        return None
    if not url.startswith(_URL_START) or url == _URL_START:
        raise EvalrepoError("the warehouse's URL names no DuckDB file", fix="Write duckdb:///path/to/file.")
    return database_file(url.removeprefix(_URL_START), root)
