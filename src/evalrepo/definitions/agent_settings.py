"""The `agent:` block of an environment, with one model for each kind of agent."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from evalrepo.definitions.model import JsonTree, Model, Scalar, Text, invalid, matching, typed_tree

FOLLOW_UP = "Please give your final answer as one single value, with nothing else."

Seconds = Annotated[float, Field(gt=0, le=86_400)]


def _follow_up(value: Any) -> Any:
    value = typed_tree(value)
    if isinstance(value, str):
        value = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
    if not isinstance(value, bool | str) or value == "":
        raise invalid("`follow_up` takes true, false or the words to use")
    return value


class AgentSettings(Model):
    version: str | None = Field(None, description="Recorded with the run. A response may give it instead.")
    timeout: Seconds = Field(120, description="Seconds for one whole try.")
    retries: int = Field(2, ge=0, le=20, description="More tries after a lost connection, 408, 429 or 5xx.")
    follow_up: Annotated[bool | str, BeforeValidator(_follow_up)] = Field(
        True, description="Ask once more when no single value could be read; or the words to use."
    )
    run_sql: bool = Field(False, description="Run the agent's SQL, read-only, on the warehouse.")

    @property
    def follow_up_words(self) -> str | None:
        return FOLLOW_UP if self.follow_up is True else self.follow_up or None


class HttpAgent(AgentSettings):
    """Any HTTP API that answers with JSON, plain text or server-sent events."""

    kind: Literal["http"] = "http"
    url: Text = Field(description="Where the request is POSTed.")
    headers: dict[str, Scalar] = Field({}, description="Variables used here are treated as secrets.")
    body: JsonTree = Field(None, description="A template over a JSON tree. Default: the request itself.")
    response: dict[str, Text] = Field({}, description="A JMESPath for each field of the response.")


class CommandAgent(AgentSettings):
    """A program that reads the request on stdin and writes the response on stdout."""

    kind: Literal["command"]
    command: tuple[Scalar, ...] = Field(min_length=1, description="The program and its arguments; no shell.")


class PythonAgent(AgentSettings):
    """A function, plain or async, that takes the request as a dict and returns text or a dict."""

    kind: Literal["python"]
    function: Annotated[
        str, AfterValidator(matching(r".+:[\w.]+", "a function", "Write it as path/file.py:name."))
    ] = Field(description="`path/file.py:name`.")


class RecordedAgent(AgentSettings):
    """Answers that were made elsewhere."""

    kind: Literal["recorded"]
    path: Text = Field(description="A JSON Lines file of responses, each with an `id`.")

    @property
    def follow_up_words(self) -> None:
        return None


AGENT_KINDS: dict[str, type[AgentSettings]] = {
    "http": HttpAgent,
    "command": CommandAgent,
    "python": PythonAgent,
    "recorded": RecordedAgent,
}
