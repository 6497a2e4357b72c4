"""What differs between the vendors of language models."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from evalrepo.agents.protocol import Message
from evalrepo.settings.services import Tool


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str | None
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    schema: dict[str, Any] | None = None
    stream: bool = False

    def turns(self) -> list[dict[str, str]]:
        # Services refuse an empty turn, which a reply of tool calls alone would be.
        return [{"role": each.role, "content": each.content or "(no text)"} for each in self.messages]


class Vendor(Protocol):
    url: str
    headers: dict[str, str]
    path: str
    models_path: str
    stream_end: str  # the name or data of a stream's closing event

    def body(self, prompt: Prompt) -> dict[str, Any]:
        """Build the request's body. Keys whose value is None are not sent."""

    def has_token(self, event: Any) -> bool:
        """Whether the event brings a piece of the answer or of a tool call."""

    def finishes(self, event: Any) -> bool:
        """Whether the reply is whole after this event, even if no closing event follows."""

    def joined(self, events: list[Any]) -> Any:
        """Join a stream's events into the reply that they add up to."""

    def fields(self, reply: Any) -> dict[str, Any]:
        """Map a reply to the fields of a response."""


def strict_schema(schema: Any, without: Collection[str] = ()) -> Any:
    """Close every object and require all its properties, as structured output demands."""
    if isinstance(schema, list):
        return [strict_schema(each, without) for each in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {key: value for key, value in schema.items() if key not in without}
    for key in strict.keys() & {"items", "prefixItems", "anyOf", "allOf", "oneOf"}:
        strict[key] = strict_schema(strict[key], without)
    for key in strict.keys() & {"properties", "$defs", "definitions"}:
        strict[key] = {name: strict_schema(each, without) for name, each in strict[key].items()}
    if "properties" in strict or strict.get("type") == "object":
        strict |= {"additionalProperties": False, "required": list(strict.get("properties", ()))}
    return strict
