"""What it takes to call each hosted service. An agent adds what all agents have; a judge needs only this."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from evalrepo.yamlfile.model import Model, Scalar, Text, Texts, invalid, typed_tree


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
    """What makes an agent of a language model."""

    system: (
        Annotated[str | PromptFile, PlainValidator(_prompt, json_schema_input_type=str | PromptFile)] | None
    ) = Field(None, description="The system prompt: text, or {file: path}.")
    tools: tuple[Tool, ...] = Field(
        (), description="Offered to the model. Calls are recorded, never executed."
    )
    stream: bool = Field(False, description="Stream the reply, and record the time to its first token.")


class DotService(Model):
    url: Url = Field("https://app.getdot.ai", description="In the EU: https://eu.getdot.ai.")
    api_key: Scalar = Field(description="An API token, written as ${VARIABLE}.")
    headers: Headers = Field({})
    mode: Literal["economy", "balanced", "frontier"] = Field("economy", description="How much Dot spends.")
    environment: Scalar | None = Field(
        None, description="The id of an environment in Dot. Unset, production."
    )


class CortexService(Model):
    url: Url = Field(description="https://<org>-<account>.snowflakecomputing.com")
    token: Scalar = Field(description="Write it as ${VARIABLE}.")
    sign_in: Literal["oauth", "keypair_jwt", "programmatic_access_token"] = Field(
        "oauth", description="The type of the token."
    )
    headers: Headers = Field({})
    semantic_view: Texts = Field((), description="db.schema.view, or a list of them.")
    semantic_model_file: Texts = Field((), description="@db.schema.stage/file.yaml, or a list of them.")
    semantic_model: Text | None = Field(None, description="A semantic model, as YAML text.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.semantic_model) == bool(self.semantic_view or self.semantic_model_file):
            raise invalid(
                "Cortex Analyst needs one source of semantics",
                "Set `semantic_view` or `semantic_model_file`, or else `semantic_model` alone.",
            )
        return self


class GenieService(Model):
    url: Url = Field(description="The workspace's address.")
    token: Scalar = Field(description="Write it as ${VARIABLE}.")
    space_id: Scalar = Field(description="The Genie space that is asked.")
    headers: Headers = Field({})
    questions_per_minute: float = Field(5, ge=0.1, description="Follow-ups and retries count; polls do not.")
    poll_seconds: float = Field(1, gt=0, le=10, description="The first wait between polls; it grows tenfold.")
