"""Anthropic's Messages API."""

from collections import defaultdict
from typing import Any

from evalrepo.agents.llm.vendor import Prompt, strict_schema
from evalrepo.settings.services import AnthropicChat

_FIRST_BEARER_VERSION = "2026-10-21"
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic:
    path = "/v1/messages"
    models_path = "/v1/models"
    stream_end = "message_stop"

    def __init__(self, settings: AnthropicChat) -> None:
        self._settings = settings
        self.url = settings.url.rstrip("/").removesuffix("/v1")
        self.headers = {"anthropic-version": settings.anthropic_version}
        if key := settings.api_key:
            bearer = settings.anthropic_version >= _FIRST_BEARER_VERSION
            self.headers |= {"Authorization": f"Bearer {key}"} if bearer else {"x-api-key": key}

    def body(self, prompt: Prompt) -> dict[str, Any]:
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in prompt.tools
        ]
        body = self._settings.model_dump(include={"model", "max_tokens", "temperature", "top_p", "top_k"}) | {
            "system": prompt.system or None,
            "messages": prompt.turns(),
            "tools": tools or None,
            "stream": prompt.stream or None,
        }
        if prompt.schema is not None:
            schema = strict_schema(prompt.schema, without=_BOUNDS)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return body

    def has_token(self, event: Any) -> bool:
        return bool(_piece(event))

    def finishes(self, event: Any) -> bool:
        return False

    def joined(self, events: list[Any]) -> Any:
        reply: dict[str, Any] = {}
        usage: dict[str, Any] = {}
        blocks: dict[int, Any] = {}
        pieces: dict[int, list[str]] = defaultdict(list)
        for event in events:
            match event.get("type"):
                case "message_start":
                    reply |= event["message"]
                    usage |= reply.get("usage") or {}
                case "content_block_start":
                    blocks[event["index"]] = event["content_block"]
                case "content_block_delta":
                    pieces[event["index"]].append(_piece(event))
                case "message_delta":
                    reply |= event["delta"]
                    usage |= {key: count for key, count in (event.get("usage") or {}).items() if count}
        for index, parts in pieces.items():
            if text := "".join(parts):
                blocks[index]["text" if blocks[index]["type"] == "text" else "input"] = text
        return reply | {"content": list(blocks.values()), "usage": usage}

    def fields(self, reply: Any) -> dict[str, Any]:
        blocks, usage = reply["content"], reply.get("usage")
        return {
            # Citations split one sentence into several blocks.
            "answer": "".join(block["text"] for block in blocks if block["type"] == "text"),
            "refused": reply.get("stop_reason") == "refusal" or None,
            "tool_calls": [
                {"name": block["name"], "arguments": block["input"]}
                for block in blocks
                if block["type"] == "tool_use"
            ],
            "finish_reason": reply.get("stop_reason"),
            "usage": usage and usage | {"input_tokens": sum(usage.get(key) or 0 for key in _INPUT_TOKENS)},
            "version": reply.get("model"),
        }


def _piece(event: Any) -> str:
    delta = event.get("delta") or {}
    return delta.get("text") or delta.get("partial_json") or ""
