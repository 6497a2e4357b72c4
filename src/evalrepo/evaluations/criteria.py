"""An evaluation's own measures, and its acceptance criteria: named conditions over a run's records."""

from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evalrepo.evaluations.patterns import Pattern
from evalrepo.yamlfile.model import Model, Scalar, Text, invalid, matching

# What every result records, with its type in DuckDB.
RECORD_COLUMNS = {
    "id": "VARCHAR",
    "tags": "VARCHAR[]",
    "verdict": "VARCHAR",
    "should_refuse": "BOOLEAN",
    "refused": "BOOLEAN",
    "finish_reason": "VARCHAR",
    "tools": "VARCHAR[]",
    "top_score": "DOUBLE",
    "citations": "BIGINT",
    "unique_citations": "BIGINT",
    "answer_length": "BIGINT",
    "first_token_ms": "DOUBLE",
    "latency_ms": "DOUBLE",
    "cost": "DOUBLE",
}
_SQL_TYPES = {"number": "DOUBLE", "text": "VARCHAR", "boolean": "BOOLEAN"}


def _jmespath(text: str) -> str:
    import jmespath

    try:
        with suppress(jmespath.exceptions.JMESPathTypeError):
            jmespath.search(text, {})
    except (jmespath.exceptions.JMESPathError, RecursionError) as error:
        raise invalid(f"{text[:80]!r} is not a JMESPath: {str(error).splitlines()[0].rstrip(':')}") from None
    return text


def _not_built_in(name: str) -> str:
    if name in RECORD_COLUMNS:
        raise invalid(f"every result records {name} already", "Give the measure another name.")
    return name


MeasureName = Annotated[
    str,
    AfterValidator(matching(r"[a-z][a-z0-9_]{0,59}", "a measure's name", "Use small letters, digits and _.")),
    AfterValidator(_not_built_in),
]


class Measure(Model):
    """One more column in each result's record. It is null where the response lacks it."""

    path: Annotated[Text, AfterValidator(_jmespath)] | None = Field(
        None, description="A JMESPath into the response. As a number, a list gives its length."
    )
    pattern: Pattern | None = Field(
        None, description="A regular expression, whose matches in the answer are counted."
    )
    type: Literal["number", "text", "boolean"] = Field("number", description="Of what `path` finds.")

    @property
    def sql_type(self) -> str:
        return _SQL_TYPES[self.type]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.path) == bool(self.pattern) or (self.pattern and self.type != "number"):
            raise invalid("a measure takes either a `path`, perhaps with a `type`, or a `pattern`")
        return self


class Criterion(Model):
    """A condition that this evaluation's official, end-to-end results must meet together."""

    name: Scalar = Field(description="Shown at the head of the report.")
    check: Text = Field(description="A condition in DuckDB's SQL, such as `share(searches >= 2) >= 0.5`.")
    where: Text | None = Field(None, description="Only the results that meet this condition.")
    blocking: bool = Field(True, description="False: it is shown, and does not gate.")
