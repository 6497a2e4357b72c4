"""`warehouse.files`: each CSV or Parquet file is a table named for its stem."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from evalrepo.errors import EvalrepoError, Location
from evalrepo.references.csv_table import load_csv
from evalrepo.references.duckdb_text import error_message, file_literal, quoted

_ENDINGS = (".csv", ".tsv", ".txt", ".parquet")


class DataFile(NamedTuple):
    name: str  # as the user would write it
    path: Path


def find_tables(patterns: Sequence[str], root: Path) -> dict[str, DataFile]:
    tables: dict[str, DataFile] = {}
    for file in (file for pattern in patterns for file in _matches(pattern, root)):
        first = tables.setdefault(file.path.stem.lower(), file)
        if not first.path.samefile(file.path):
            raise EvalrepoError(
                f"{first.name} and {file.name} would both be the table {file.path.stem}",
                fix="Rename one, or narrow `warehouse.files`.",
            )
    return tables


def load_tables(
    connection: duckdb.DuckDBPyConnection, tables: Mapping[str, DataFile], scratch: Path
) -> dict[str, str]:
    """Returns why some columns were left as text, each with the column's name in lower case."""
    hints: dict[str, str] = {}
    for name, path in tables.values():
        try:
            if path.suffix.lower() == ".parquet":
                source = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
                connection.execute(f"CREATE TABLE {quoted(path.stem)} AS FROM {source}")
            else:
                hints |= load_csv(connection, path, name, scratch)
        except (duckdb.Error, OSError) as error:
            cause = "; ".join(filter(None, error_message(error).splitlines()))
            raise EvalrepoError(f"cannot read this file as a table: {cause}", where=Location(name)) from error
    return hints


def _matches(pattern: str, root: Path) -> list[DataFile]:
    names = [pattern] if (root / pattern).is_file() else glob.glob(pattern, root_dir=root, recursive=True)
    files = [
        DataFile(name, (root / name).absolute())
        for name in sorted(names)
        if name.lower().endswith(_ENDINGS) and not (root / name).is_dir()
    ]
    if not files:
        raise EvalrepoError(
            f"`warehouse.files` finds no CSV or Parquet file at {pattern}",
            fix=f"Paths start at the repository's root, and files end in one of {', '.join(_ENDINGS)}.",
        )
    for file in files:
        if not file.path.exists():
            raise EvalrepoError("this is a link to a file that does not exist", where=Location(file.name))
    return files
