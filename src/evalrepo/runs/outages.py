"""Notice that a service is down, so that a long run is not retried question by question."""

from evalrepo.agents.protocol import AgentFailure

_IN_A_ROW = 30


class Outages:
    def __init__(self, service: str, concurrency: int = 0) -> None:
        self._service = service
        self._most = max(_IN_A_ROW, 2 * concurrency)
        self._causes: list[str] = []

    def note(self, failure: AgentFailure | None, cause: str = "") -> None:
        if failure is None:
            self._causes = []
        elif failure.retry or failure.timeout:
            self._causes.append(cause)

    def giving_up(self) -> str | None:
        """Why the next question is left for `--resume`."""
        if len(causes := self._causes) < self._most:
            return None
        return f"not asked, since {self._service} failed on many questions in a row: {causes[-1]}"
