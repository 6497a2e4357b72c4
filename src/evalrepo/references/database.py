"""What a kind of database supplies, so that one guard and one set of limits serve them all."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from evalrepo.errors import EvalrepoError

Row = Sequence[object]
Bound = dict[str, object] | tuple[object, ...]
Failure = Literal["rejected", "error", "timeout"]


class QueryFailed(Exception):
    """Ends a query early. It never leaves this package: it becomes a `QueryResult`."""

    def __init__(self, status: Failure, message: str) -> None:
        super().__init__(message)
        self.status = status


class Cursor(NamedTuple):
    columns: Sequence[str]
    fetch: Callable[[int], Sequence[Row]]


class Connection(Protocol):
    def execute(self, sql: str, values: Bound) -> AbstractContextManager[Cursor]:
        """Run in a transaction that is rolled back. The driver's errors become `QueryFailed`."""

    def interrupt(self) -> None:
        """Called from another thread."""

    def close(self) -> None: ...


class Database(Protocol):
    dialect: str
    enforces_read_only: bool
    paramstyle: str

    def connect(self) -> Connection:
        """A new connection on which `setup` has run."""

    def close(self) -> None: ...


def database_file(name: str, root: Path) -> Path:
    path = (root / name).absolute()
    if not path.is_file():
        raise EvalrepoError(
            f"the warehouse's database file {name} does not exist",
            fix="Correct `warehouse.url`: three slashes start a path from the repository's root, "
            "and four an absolute one.",
        )
    return path
