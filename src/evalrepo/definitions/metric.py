"""A trusted metric (`metrics/<name>.yaml`), and the block with which a question asks for it."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evalrepo.definitions.model import Format, JsonTree, Model, Text, Texts, invalid, matching
from evalrepo.definitions.names import ID_PATTERN, ID_RULE


class Metric(Model):
    """A trusted metric, defined once for many questions."""

    format: Format = Field(1, description="The version of the file format.")
    description: str | None = Field(None, description="For people only.")
    table: Text = Field(description="A table's name, or a query.")
    measure: Text = Field(description="An aggregate in the warehouse's SQL, such as `sum(gross - refund)`.")
    filter: Text | None = Field(None, description="A condition that always applies.")
    time: Text | None = Field(None, description="The date or timestamp column that `start` and `end` bound.")


def _day(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return date.fromisoformat(value)
    except ValueError:
        raise invalid(f"{value!r} is not a day", "Write it as 2026-01-31.") from None


def _filter_value(value: Any) -> Any:
    items = value if isinstance(value, list) else [value]
    if not items or any(isinstance(item, dict | list) for item in items):
        raise invalid("a filter takes one value, a list of values, or null")
    return value


Day = Annotated[date, BeforeValidator(_day)]


class MetricQuery(Model):
    """A metric, for one period and one set of filters."""

    name: Annotated[str, AfterValidator(matching(ID_PATTERN, "a metric's name", ID_RULE))] = Field(
        description="The name of a file in `metrics/`, without its ending."
    )
    start: Day | None = Field(None, description="The first day, included.")
    end: Day | None = Field(None, description="The last day, included whole.")
    where: dict[str, Annotated[JsonTree, AfterValidator(_filter_value)]] = Field(
        {}, description="Columns, each with one value, a list or null. Values are bound, never pasted."
    )
    by: Texts = Field((), description="Columns to group by, which gives a table.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise invalid(f"the period ends on {self.end}, before it starts on {self.start}", key="end")
        return self
