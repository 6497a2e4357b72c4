"""The `judge:` block of an environment: a model that is pinned apart from the agent."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator

from evalrepo.definitions.hosted_settings import AnthropicChat, OpenAiChat
from evalrepo.definitions.model import Model, invalid
from evalrepo.definitions.prices import Prices


class Priced(Model):
    prices: Prices | None = Field(None, description="What it charges, for estimates and the budget.")


class OpenAiJudge(OpenAiChat, Priced):
    """A judge on any OpenAI-compatible server."""


class AnthropicJudge(AnthropicChat, Priced):
    """A judge on Anthropic's API."""


JudgeSettings = OpenAiJudge | AnthropicJudge
_KINDS: dict[str, type[JudgeSettings]] = {"openai": OpenAiJudge, "anthropic": AnthropicJudge}


def _judge(data: Any) -> JudgeSettings:
    if not isinstance(data, dict) or str(data.get("kind")) not in _KINDS:
        raise invalid("it needs `kind: openai` or `kind: anthropic`, and a `model`")
    return _KINDS[data["kind"]].model_validate(data)


WrittenJudge = Annotated[JudgeSettings, PlainValidator(_judge, json_schema_input_type=JudgeSettings)]
