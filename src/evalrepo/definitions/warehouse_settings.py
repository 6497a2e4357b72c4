"""The `warehouse:` block of an environment."""

from typing import Self

from pydantic import Field, model_validator

from evalrepo import limits
from evalrepo.definitions.agent_settings import Seconds
from evalrepo.definitions.model import JsonTree, Model, Text, Texts, invalid


class WarehouseSettings(Model):
    """Where trusted queries run."""

    url: Text | None = Field(None, description="A SQLAlchemy URL, or `duckdb:///file`.")
    files: Texts = Field((), description="CSV and Parquet files or patterns. Each file is a table.")
    connect_args: dict[str, JsonTree] = Field({}, description="Passed to the driver: a key pair, say.")
    setup: Texts = Field((), description="Statements for each new connection: role, schema, time zone.")
    dialect: Text | None = Field(None, description="The sqlglot dialect, where the URL does not tell it.")
    timeout: Seconds = Field(limits.QUERY_SECONDS, description="Seconds for one query.")
    max_rows: int = Field(limits.QUERY_ROWS, ge=1, description="Rows that one query may return.")
    read_twice: bool = Field(
        True, description="Read trusted queries again after the answers, to see if the data moved."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.url) == bool(self.files):
            raise invalid("a warehouse takes either `url` or `files`", "Give exactly one of the two.")
        return self
