"""The `metricflow:` and `cube:` blocks of an environment: how a semantic layer is reached."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evalrepo import limits
from evalrepo.definitions.agent_settings import Seconds, as_argv
from evalrepo.definitions.hosted_settings import Url
from evalrepo.definitions.model import Model, Scalar, Text


class ProviderSettings(Model):
    timeout: Seconds = Field(limits.QUERY_SECONDS, description="Seconds for one query.")
    max_rows: int = Field(limits.QUERY_ROWS, ge=1, description="Rows that one query may return.")


class MetricFlowSettings(ProviderSettings):
    """A dbt project, whose metrics MetricFlow's `mf` reads."""

    project: Text = Field(".", description="The folder of dbt_project.yml, from the repository's root.")
    profiles: Text | None = Field(None, description="The folder of profiles.yml. Unset, dbt looks for it.")
    command: Annotated[tuple[Scalar, ...], BeforeValidator(as_argv)] = Field(
        ("mf",), min_length=1, description="How `mf` is started. `dbt` is taken from the same place."
    )
    parse: bool = Field(True, description="Run `dbt parse` first, so that the definitions are never stale.")


class CubeSettings(ProviderSettings):
    """A Cube deployment's REST API."""

    url: Url = Field(description="The API's address, up to `/v1`. A host alone means its `/cubejs-api/v1`.")
    token: Text | None = Field(None, description="The JSON Web Token. Give it as a variable.")
    timezone: Text | None = Field(None, description="Where days begin and end. Unset, Cube's default: UTC.")
    cache: Literal["no-cache", "must-revalidate", "stale-if-slow", "stale-while-revalidate"] = Field(
        "no-cache", description="How far Cube may answer from its cache."
    )
