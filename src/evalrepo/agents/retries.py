"""Ask again after a failure that may pass, and notice when a service is down."""

import random
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import tenacity

from evalrepo import limits
from evalrepo.agents.protocol import Agent, AgentFailure, Request, stopped
from evalrepo.grading.evidence import Response

FIRST_WAIT = 0.5
LONGEST_WAIT = 8.0
_IN_A_ROW = 30


class Outcome(NamedTuple):
    result: Response | AgentFailure
    tries: int
    seconds: float  # of the last try


def ask_with_retries(agent: Agent, request: Request, retries: int, stop: threading.Event) -> Outcome:
    """Ask an agent. One that paces its questions has `next_turn`, which gives the seconds to wait first."""
    return with_retries(lambda: agent.ask(request), retries, stop, getattr(agent, "next_turn", None))


def with_retries(
    ask: Callable[[], Response],
    retries: int,
    stop: threading.Event,
    next_turn: Callable[[], float] | None = None,
) -> Outcome:
    """Call `ask` until it answers, fails for good or has used its retries. Setting `stop` ends any wait."""
    last = Outcome(stopped(), 0, 0)

    def try_once() -> bool:
        """Return whether to try again."""
        nonlocal last
        if (last.tries and stop.is_set()) or (next_turn and stop.wait(next_turn())):
            return False
        started = time.monotonic()
        try:
            result: Response | AgentFailure = ask()
        except AgentFailure as failure:
            result = failure
        last = Outcome(result, last.tries + 1, time.monotonic() - started)
        if isinstance(result, Response) or result.timeout or not result.retry or last.tries > retries:
            return False
        if result.wait is not None and result.wait > limits.RETRY_AFTER_SECONDS:
            message = (
                f"the agent asked for a wait of {result.wait:.0f} seconds, "
                f"past the limit of {limits.RETRY_AFTER_SECONDS}: {result}"
            )
            last = last._replace(result=AgentFailure(message, wait=result.wait))
            return False
        return True

    def wait(state: tenacity.RetryCallState) -> float:
        # Jitter keeps questions that were refused together from coming back together.
        if isinstance(last.result, AgentFailure) and (asked := last.result.wait) is not None:
            return asked + random.uniform(0, min(asked / 4, 1))
        return tenacity.wait_exponential(FIRST_WAIT, LONGEST_WAIT)(state) * random.uniform(0.75, 1)

    if try_once():  # most questions need one try, which is cheaper without tenacity
        sleep = tenacity.sleep_using_event(stop)
        for each in tenacity.Retrying(retry=tenacity.retry_if_result(bool), wait=wait, sleep=sleep):
            each.retry_state.set_result(each.retry_state.attempt_number == 1 or try_once())
    return last


class Outages:
    """Counts a service's failures in a row, so that a run gives up on one that is down."""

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
        """Return why the next question is left for `--resume`, or None to ask it."""
        if len(causes := self._causes) < self._most:
            return None
        return f"not asked, since {self._service} failed on many questions in a row: {causes[-1]}"
