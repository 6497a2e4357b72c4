"""Ask the agent one question, and the follow-up if no single value could be read."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from evalrepo.agents.protocol import Agent, AgentFailure, Message, Request
from evalrepo.agents.retries import ask_with_retries
from evalrepo.definitions.agent_settings import FOLLOW_UP, TABLE_FOLLOW_UP
from evalrepo.definitions.case import Case
from evalrepo.grading.evidence import Attempt, Exchange
from evalrepo.grading.grade import grade_attempt
from evalrepo.grading.results import AttemptGrade
from evalrepo.grading.value_check import UNREAD
from evalrepo.runs.plan import Plan
from evalrepo.runs.queries import Queries, shorten

# After this many questions in a row meet an outage, the rest are left for `--resume`.
_OUTAGES_IN_A_ROW = 30


@dataclass
class Interviewer:
    plan: Plan
    agent: Agent
    queries: Queries
    keep: Callable[[Attempt, AttemptGrade | None], None]
    stop: threading.Event
    _outages: list[str] = field(default_factory=list)

    def interview(self, case: Case, number: int) -> None:
        """Goes on from what the run already holds, so that no answer is asked for twice."""
        ledger = self.plan.ledger
        reference = ledger.reference(case)
        earlier = ledger.attempt(case, number)
        attempt = Attempt(*case.key, number, exchanges=earlier.exchanges if earlier else ())
        attempt = self._run_sql(
            attempt if attempt.exchanges else self._ask(case, attempt, case.question.question)
        )
        graded = grade_attempt(case, reference, attempt)

        words = self.plan.agent.follow_up_words
        words = TABLE_FOLLOW_UP if words == FOLLOW_UP and case.expect.type == "table" else words
        if words and len(attempt.exchanges) == 1 and any(check.failure in UNREAD for check in graded.checks):
            self.keep(replace(attempt, status="error", error="the run stopped before the follow-up"), None)
            attempt = self._run_sql(self._ask(case, attempt, words))
            graded = grade_attempt(case, reference, attempt)
        # A failure that stopping the run caused says nothing about the agent.
        if attempt.complete or not self.stop.is_set():
            self.keep(attempt, graded)

    def _ask(self, case: Case, attempt: Attempt, prompt: str) -> Attempt:
        if len(outages := self._outages) >= max(_OUTAGES_IN_A_ROW, 2 * self.plan.concurrency):
            cause = f"not asked, since the agent failed on many questions in a row: {outages[-1]}"
            return replace(attempt, status="error", error=cause)
        request = self._request(case, attempt, prompt)
        outcome, tries, seconds = ask_with_retries(self.agent, request, self.plan.agent.retries, self.stop)
        secrets = self.plan.setup.settings.secrets
        if isinstance(outcome, AgentFailure):
            cause = shorten(secrets.scrub(str(outcome))) + (f" (after {tries} tries)" if tries > 1 else "")
            if outcome.retry or outcome.timeout:
                self._outages.append(cause)
            cause = f"the follow-up failed: {cause}" if attempt.exchanges else cause
            return replace(attempt, status="timeout" if outcome.timeout else "error", error=cause)
        self._outages = []
        exchange = Exchange(prompt, secrets.scrub(outcome), round(seconds, 4), tries)
        return replace(attempt, exchanges=(*attempt.exchanges, exchange))

    def _request(self, case: Case, attempt: Attempt, prompt: str) -> Request:
        header = self.plan.ledger.header
        said = [
            message
            for exchange in attempt.exchanges
            for message in (Message("user", exchange.prompt), Message("assistant", exchange.response.answer))
        ]
        return Request(
            *case.key,
            question=case.question.question,
            messages=(*said, Message("user", prompt)),
            conversation_id=attempt.exchanges[-1].response.conversation_id if attempt.exchanges else None,
            environment=header.target or header.environment,
        )

    def _run_sql(self, attempt: Attempt) -> Attempt:
        if not (self.plan.agent.run_sql and attempt.status == "ok"):
            return attempt
        *before, last = attempt.exchanges
        if not last.response.sql or (last.sql_result and last.sql_result.settled):
            return attempt
        self.keep(replace(attempt, status="error", error="the run stopped before the agent's SQL ran"), None)
        return replace(
            attempt, exchanges=(*before, replace(last, sql_result=self.queries.run(last.response.sql)))
        )
