"""OpenAI's chat completions, which many other servers speak too."""

from typing import Any

from evalrepo.agents.llm.vendor import Prompt, strict_schema
from evalrepo.settings.services import OpenAiChat


class OpenAi:
    path = "/chat/completions"
    models_path = "/models"
    stream_end = "[DONE]"

    def __init__(self, settings: OpenAiChat) -> None:
        self._settings = settings
        self.url = settings.url
        self.headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}

    def body(self, prompt: Prompt) -> dict[str, Any]:
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        body = self._settings.model_dump(include={"model", "temperature", "top_p", "seed"}) | {
            "messages": system + prompt.turns(),
            "max_completion_tokens": self._settings.max_tokens,
            "tools": [{"type": "function", "function": tool.model_dump()} for tool in prompt.tools] or None,
        }
        if prompt.schema is not None:
            wanted = {"name": "reply", "schema": strict_schema(prompt.schema), "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        if prompt.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body

    def has_token(self, event: Any) -> bool:
        delta = _choice(event).get("delta") or {}
        return bool(_text(delta.get("content")) or delta.get("refusal") or delta.get("tool_calls"))

    def finishes(self, event: Any) -> bool:
        # Some compatible servers, such as that of transformers, never send [DONE].
        return bool(_choice(event).get("finish_reason"))

    def joined(self, events: list[Any]) -> Any:
        choices = [_choice(event) for event in events]
        deltas = [choice.get("delta") or {} for choice in choices]
        calls: dict[int, dict[str, str]] = {}
        for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or ()):
            call = calls.setdefault(piece["index"], {"name": "", "arguments": ""})
            function = piece.get("function") or {}
            call["name"] = function.get("name") or call["name"]
            call["arguments"] += function.get("arguments") or ""
        texts = {key: "".join(_text(delta.get(key)) for delta in deltas) for key in ("content", "refusal")}
        message = texts | {"tool_calls": list(calls.values())}
        return {
            "choices": [{"message": message, "finish_reason": _last(choices, "finish_reason")}],
            "usage": _last(events, "usage"),
            "model": _last(events, "model"),
        }

    def fields(self, reply: Any) -> dict[str, Any]:
        choice = reply["choices"][0]
        message = choice["message"]
        return {
            "answer": message.get("refusal") or _text(message.get("content")),
            "refused": bool(message.get("refusal"))
            or choice.get("finish_reason") == "content_filter"
            or None,
            "tool_calls": message.get("tool_calls"),
            "finish_reason": choice.get("finish_reason"),
            "usage": reply.get("usage"),
            "version": reply.get("model"),
        }


def _choice(event: Any) -> Any:
    # The chunk that carries the usage has no choices.
    return (event.get("choices") or [{}])[0]


def _text(content: Any) -> Any:
    # Parts of other types, such as a model's thinking, are not its answer.
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return "" if content is None else content


def _last(trees: list[Any], key: str) -> Any:
    return next((tree[key] for tree in reversed(trees) if tree.get(key)), None)
