"""Ask again after a failure that may pass, and notice when a service is down."""

import random
import threading
import time
from collections.abc import Callable

from evalrepo import limits
from evalrepo.agents.protocol import Agent, AgentFailure, Request, stopped
from evalrepo.grading.evidence import Response

FIRST_WAIT = 0.5
LONGEST_WAIT = 8.0


def ask_with_retries(
    agent: Agent, request: Request, retries: int, stop: threading.Event
) -> tuple[Response | AgentFailure, int, float]:
    """An agent that paces its questions has `next_turn`, which books one and gives the seconds until it."""
    return with_retries(lambda: agent.ask(request), retries, stop, getattr(agent, "next_turn", None))


def with_retries(
    ask: Callable[[], Response],
    retries: int,
    stop: threading.Event,
    next_turn: Callable[[], float] | None = None,
) -> tuple[Response | AgentFailure, int, float]:
    """Return the outcome, the number of tries made, and the seconds that the last one took."""
    tries = 0
    while True:
        if next_turn and stop.wait(next_turn()):
            return stopped(), tries, 0
        tries += 1
        started = time.monotonic()
        try:
            return ask(), tries, time.monotonic() - started
        except AgentFailure as error:
            failure, seconds = error, time.monotonic() - started
        if failure.timeout or not failure.retry or tries > retries:
            return failure, tries, seconds
        if failure.wait is not None and failure.wait > limits.RETRY_AFTER_SECONDS:
            message = (
                f"the agent asked for a wait of {failure.wait:.0f} seconds, "
                f"past the limit of {limits.RETRY_AFTER_SECONDS}: {failure}"
            )
            return AgentFailure(message, wait=failure.wait), tries, seconds
        if stop.wait(_pause(tries, failure.wait)):
            return failure, tries, seconds


def _pause(tries: int, asked: float | None) -> float:
    # Jitter keeps questions that were refused together from coming back together.
    if asked is not None:
        return asked + random.uniform(0, min(asked / 4, 1))
    return min(FIRST_WAIT * 2.0 ** (tries - 1), LONGEST_WAIT) * random.uniform(0.75, 1)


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
