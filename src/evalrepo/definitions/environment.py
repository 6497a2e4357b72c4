"""An environment's file (`environments/<name>.yaml`)."""

from decimal import Decimal
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator

from evalrepo import limits
from evalrepo.definitions.agent_settings import AGENT_KINDS, AgentSettings
from evalrepo.definitions.curation_settings import DriftSettings, FixSettings
from evalrepo.definitions.fingerprint_settings import WrittenFingerprint
from evalrepo.definitions.judge_settings import WrittenJudge
from evalrepo.definitions.model import Format, Model, Text, Texts, invalid
from evalrepo.definitions.names import DEFAULT_BRANCH, ENVIRONMENT_BRANCHES, did_you_mean
from evalrepo.definitions.provider_settings import CubeSettings, MetricFlowSettings
from evalrepo.definitions.rates import PassRate, Percent
from evalrepo.definitions.warehouse_settings import WarehouseSettings


def _no_environment(branch: str) -> str:
    if branch.startswith(ENVIRONMENT_BRANCHES):
        raise invalid(f"{branch} is an environment's branch, so it cannot be production's")
    return branch


def _agent(data: Any) -> AgentSettings:
    if not isinstance(data, dict):
        raise invalid("it must be a mapping, with a `kind` and that kind's keys")
    kind = str(data.get("kind", "http"))
    if kind not in AGENT_KINDS:
        raise invalid(
            f"there is no agent of kind {kind!r}", did_you_mean(kind, set(AGENT_KINDS), "kinds"), key="kind"
        )
    return AGENT_KINDS[kind].model_validate(data)


Agent = Annotated[
    AgentSettings, PlainValidator(_agent, json_schema_input_type=reduce(or_, AGENT_KINDS.values()))
]


class GateSettings(Model):
    """What a run must reach to exit 0."""

    min_pass_rate: PassRate = Field(
        Decimal(100), description="The share of official questions that must pass."
    )
    max_slowdown: Percent | None = Field(
        None, description="How far the median latency may exceed the baseline's. Unset, latency only informs."
    )


class Environment(Model):
    """An environment's settings. Any file but production.yaml is merged over production.yaml."""

    format: Format = Field(1, description="The version of the file format.")
    branch: Annotated[Text, AfterValidator(_no_environment)] = Field(
        DEFAULT_BRANCH, description="In production.yaml: the branch that is production."
    )
    protected: bool = Field(False, description="In production.yaml: it changes only through pull requests.")
    agent: Agent | None = Field(None, description="The agent under test.")
    layers: dict[Literal["retrieval", "generation", "action"], dict[str, Any]] = Field(
        {}, description="For each layer with an endpoint of its own: keys that are merged over `agent`."
    )
    judge: WrittenJudge | None = Field(None, description="The model that decides claims and groundedness.")
    budget: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="The most that one command may spend."
    )
    concurrency: int = Field(8, ge=1, le=limits.CONCURRENCY, description="Questions asked at once.")
    repeat: int = Field(
        1, ge=1, le=limits.REPEATS, description="Attempts at each question; the majority decides."
    )
    warehouse: WarehouseSettings | None = Field(None, description="Where trusted queries run.")
    metricflow: MetricFlowSettings | None = Field(
        None, description="For metrics with `provider: metricflow`."
    )
    cube: CubeSettings | None = Field(None, description="For metrics with `provider: cube`.")
    fingerprint: WrittenFingerprint | None = Field(
        None, description="A query, URL or file pattern that changes when the agent's knowledge base does."
    )
    gate: GateSettings = Field(default_factory=GateSettings, description="What a run must reach to exit 0.")
    model: WrittenJudge | None = Field(
        None, description="The model that drafts questions and fixes. Unset, the judge."
    )
    documents: Texts = Field((), description="Patterns of the documents that the agent answers from.")
    fixes: FixSettings = Field(
        default_factory=FixSettings, description="What `diagnose` may propose to change."
    )
    drift: DriftSettings | None = Field(None, description="Scheduled checks. Unset, there are none.")
    secrets: Texts = Field((), description="More variables whose values must never be written anywhere.")
