"""The settings that only generating, diagnosing and drift use."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from evalrepo.definitions.hosted_settings import Url
from evalrepo.definitions.model import Model, Scalar, Text, Texts, invalid
from evalrepo.definitions.rates import PassRate

Finite = Annotated[float, Field(allow_inf_nan=False)]


class FixSettings(Model):
    """What `diagnose` may propose to change."""

    paths: Texts = Field((), description="Patterns of the agent's files that a patch may touch. Unset, none.")


class CorpusMeasure(Model):
    """A number about the knowledge base, and the bounds that it must keep."""

    sql: Text | None = Field(None, description="A query on the warehouse that gives one number.")
    url: Url | None = Field(None, description="An address to GET, which gives a number or JSON.")
    path: Text | None = Field(None, description="For `url`: a JMESPath to the number.")
    headers: dict[str, Scalar] = Field(
        {}, description="For `url`. Variables used here are treated as secrets."
    )
    churn: Texts = Field(
        (), description="File patterns: the percentage of them that changed since the last check."
    )
    min: Finite | None = Field(None, description="Below this is a breach.")
    max: Finite | None = Field(None, description="Above this is a breach.")

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if sum(map(bool, (self.sql, self.url, self.churn))) != 1:
            raise invalid("a measure takes one of `sql`, `url` and `churn`")
        if self.min is None and self.max is None:
            raise invalid("a measure with no `min` or `max` could never be breached")
        return self


class DriftSettings(Model):
    """Scheduled checks. Without this block there are none."""

    enabled: bool = Field(True, description="False switches it off and keeps the settings.")
    after: int = Field(2, ge=1, le=100, description="Breaches in a row that make an alert.")
    min_pass_rate: PassRate | None = Field(None, description="Below this is a breach. Unset, the gate's.")
    tags: dict[str, PassRate] = Field({}, description="A least pass rate for single tags.")
    questions: int | None = Field(
        None, ge=1, description="Ask at most this many: golden ones first, always the same."
    )
    budget: Finite | None = Field(None, gt=0, description="The most that one check may spend.")
    measures: dict[str, CorpusMeasure] = Field({}, description="Measures of the knowledge base, by name.")
    webhook: Url | None = Field(
        None, description="Gets a JSON POST with each alert. It is treated as a secret."
    )
