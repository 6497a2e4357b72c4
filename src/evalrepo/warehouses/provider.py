"""What the semantic layers share. Each answers a `metric:` block as a warehouse answers SQL."""

import re
from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Literal, Protocol

from evalrepo.answers.exact import bounded
from evalrepo.answers.table import Cell, CellKind, Table
from evalrepo.evaluations.metric import Metric, MetricQuery
from evalrepo.grading.evidence import QueryResult
from evalrepo.settings.environment import ProviderSettings
from evalrepo.warehouses.database import check_result_size

Role = Literal["measure", "time", "label"]

_DATETIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_WHOLE = re.compile(r"-?[0-9]+")


class Provider(Protocol):
    """A semantic layer, such as Cube or MetricFlow."""

    def read(self, metric: Metric, query: MetricQuery) -> QueryResult:
        """Query a metric. A failure is a result too. Many threads call this at once."""

    def probe(self) -> tuple[bool, str]:
        """Test the connection. Returns whether the layer answers, and a message for the user."""

    def close(self) -> None:
        """End the queries in flight at once, and leave no process or connection behind."""


def open_provider(name: str, settings: ProviderSettings, root: Path) -> Provider:
    provider: Provider = import_module(f"evalrepo.warehouses.{name}").connect(settings, root)
    return provider


def check_size(name: str, settings: ProviderSettings, *, rows: int = 0, size: int = 0) -> None:
    check_result_size(name, settings.max_rows, rows, size)


def typed_table(names: Sequence[str], roles: Sequence[Role], rows: Sequence[Sequence[Cell]]) -> Table:
    """Build a table from text cells. A column's kind comes from its role and its cells."""
    columns = [_typed_column(role, [row[index] for row in rows]) for index, role in enumerate(roles)]
    cells = zip(*(cells for _, cells in columns), strict=True)
    return Table(tuple(names), tuple(cells), tuple(kind for kind, _ in columns))


def _typed_column(role: Role, cells: list[Cell]) -> tuple[CellKind, list[Cell]]:
    present = {cell for cell in cells if cell is not None}
    if not present:
        return "text", cells
    if present <= {"True", "False"} or present <= {"true", "false"}:
        return "boolean", [cell and cell.lower() for cell in cells]
    if role == "label":  # 007 is a code, and gets no tolerance
        return "text", cells
    if all(map(_WHOLE.fullmatch, present)):
        return "integer", cells
    if all(
        bounded(cell) is not None or cell.lower().lstrip("-") in ("nan", "inf", "infinity")
        for cell in present
    ):
        return "float", cells  # nothing tells whether a fraction passed through a float
    if not all(map(_DATETIME.fullmatch, present)):
        return "text", cells
    try:
        moments = {cell: datetime.fromisoformat(cell) for cell in present}
    except ValueError:
        return "text", cells
    if all(moment.time() == datetime.min.time() for moment in moments.values()):
        return "date", [cell and moments[cell].date().isoformat() for cell in cells]
    return "timestamp", [cell and moments[cell].isoformat() for cell in cells]
