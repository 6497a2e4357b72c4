"""What every kind of agent is asked, and how it fails."""

from dataclasses import dataclass
from typing import Any, Protocol

from evalrepo.grading.evidence import Response


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """All that an agent may know. It has no room for the expected value, on purpose."""

    evaluation: str
    id: str
    question: str  # the newest user message: on a follow-up, the follow-up's words
    messages: tuple[Message, ...]
    conversation_id: str | None = None
    environment: str | None = None
    layer: str = "e2e"
    context: Any = None
    streams: Any = None


class AgentFailure(Exception):
    """One try brought no answer.

    The message is never shortened here: secrets are scrubbed from it first, and half a secret would
    not be found.
    """

    def __init__(
        self, message: str, *, timeout: bool = False, retry: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(message)
        self.timeout = timeout
        self.retry = retry
        self.wait = wait  # seconds that the service asked for


class Agent(Protocol):
    def ask(self, request: Request) -> Response:
        """Make one try within the time limit, or raise AgentFailure. Many threads call this at once."""

    def probe(self) -> str:
        """Say what could be reached without asking a question, or raise AgentFailure."""

    def close(self) -> None:
        """End the tries in flight at once, and leave no process or connection behind."""
