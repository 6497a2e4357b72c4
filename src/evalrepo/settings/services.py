"""Settings that agents and judges share: addresses, headers and language models."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from evalrepo.yamlfile.model import Model, Scalar, Text, invalid, typed_tree


def _url(url: str) -> str:
    if "${" in url:
        return url
    # No message repeats the address: once expanded, it may hold a password.
    fix = "Write it as https://host/path."
    try:
        parts = urlsplit(url.strip())
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise invalid("the address has a malformed host or port", fix) from None
    if parts.scheme not in ("http", "https") or not host:
        raise invalid("the address must start with http:// or https:// and a host", fix)
    return url.strip()


Url = Annotated[Text, AfterValidator(_url)]
Headers = Annotated[dict[str, Scalar], Field(description="Variables used here are treated as secrets.")]


class ChatSettings(Model):
    """A language model behind an API. Sampling options are sent only when they are set."""

    model: Scalar = Field(description="The model's name at the service.")
    url: Url
    api_key: Scalar | None = Field(None, description="Write it as ${VARIABLE}. A local server may need none.")
    headers: Headers = Field({})
    timeout: float = Field(120, gt=0, le=86_400, description="Seconds for one whole try.")
    retries: int = Field(
        2, ge=0, le=20, description="More tries after a lost connection, 408, 409, 429 or 5xx."
    )
    max_tokens: int | None = Field(None, ge=1, description="The longest reply, reasoning included.")
    temperature: float | None = Field(None, ge=0, le=2, description="Sent only when set.")
    top_p: float | None = Field(None, ge=0, le=1, description="Sent only when set.")


class OpenAiChat(ChatSettings):
    kind: Literal["openai"]
    url: Url = Field("https://api.openai.com/v1", description="The address before /chat/completions.")
    seed: int | None = Field(None, description="Sent only when set.")


class AnthropicChat(ChatSettings):
    kind: Literal["anthropic"]
    url: Url = Field("https://api.anthropic.com", description="The address before /v1/messages.")
    max_tokens: int = Field(4096, ge=1, description="The longest reply, reasoning included.")
    top_k: int | None = Field(None, ge=0, description="Sent only when set.")
    anthropic_version: Scalar = Field("2023-06-01", description="The version of the API.")


class Tool(Model):
    """A tool that the model may call. Calls are recorded and never executed."""

    name: Text = Field(description="The name that the model calls it by.")
    description: str = Field("", description="What it does, for the model.")
    parameters: Annotated[dict[str, Any], BeforeValidator(typed_tree)] = Field(
        {"type": "object", "properties": {}}, description="A JSON Schema of its arguments."
    )


class PromptFile(Model):
    """A prompt that is kept in a file."""

    file: Text = Field(description="A UTF-8 file in the repository.")


def _prompt(value: Any) -> str | PromptFile:
    return str(value) if isinstance(value, str) else PromptFile.model_validate(value)


class Prompting(Model):
    """The settings that a language model needs to act as the agent under test."""

    system: (
        Annotated[str | PromptFile, PlainValidator(_prompt, json_schema_input_type=str | PromptFile)] | None
    ) = Field(None, description="The system prompt: text, or {file: path}.")
    tools: tuple[Tool, ...] = Field(
        (), description="Offered to the model. Calls are recorded, never executed."
    )
    stream: bool = Field(False, description="Stream the reply, and record the time to its first token.")
