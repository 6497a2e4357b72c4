"""Ask the agent one question, and the follow-up if no single value could be read."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from evalrepo.agents.protocol import Agent, AgentFailure, Message, Request
from evalrepo.agents.retries import ask_with_retries
from evalrepo.definitions.agent_settings import FOLLOW_UP, TABLE_FOLLOW_UP
from evalrepo.definitions.case import Case
from evalrepo.grading.evidence import Attempt, Exchange
from evalrepo.grading.grade import grade_attempt
from evalrepo.grading.judged import unjudged
from evalrepo.grading.results import AttemptGrade
from evalrepo.grading.value_check import UNREAD
from evalrepo.runs.cost import Budget, priced
from evalrepo.runs.judging import Judging
from evalrepo.runs.outages import Outages
from evalrepo.runs.plan import Plan
from evalrepo.runs.queries import Queries, shorten


@dataclass
class Interviewer:
    plan: Plan
    agents: Mapping[str, Agent]  # by layer
    judging: Judging | None
    budget: Budget
    queries: Queries
    keep: Callable[[Attempt, AttemptGrade | None], None]
    stop: threading.Event

    def __post_init__(self) -> None:
        self._outages = {layer: Outages("the agent", self.plan.concurrency) for layer in self.agents}
        judge = self.plan.judge
        self._unpriced = not (judge and judge.prices) and not any(
            each.prices for each in self.plan.agents.values()
        )

    def interview(self, case: Case, number: int) -> None:
        """Goes on from what the run already holds, so that no answer is asked for twice."""
        ledger = self.plan.ledger
        reference = ledger.reference(case)
        earlier = ledger.attempt(case, number)
        attempt = replace(earlier, status="ok", error=None) if earlier else Attempt(*case.key, number)
        attempt = self._run_sql(
            case, attempt if attempt.exchanges else self._ask(case, attempt, case.question.question)
        )
        graded = grade_attempt(case, reference, attempt)

        words = self.plan.agents[case.layer].follow_up_words
        words = TABLE_FOLLOW_UP if words == FOLLOW_UP and case.expect.type == "table" else words
        if words and len(attempt.exchanges) == 1 and any(check.failure in UNREAD for check in graded.checks):
            self.keep(replace(attempt, status="error", error="the run stopped before the follow-up"), None)
            attempt = self._run_sql(case, self._ask(case, attempt, words))
            graded = grade_attempt(case, reference, attempt)
        if self.judging and attempt.status == "ok" and unjudged(case, attempt):
            self.keep(
                replace(attempt, judge_asked=True, judge_error="the run stopped before the judge answered"),
                None,
            )
            attempt = self.judging.judged(case, attempt)
            graded = grade_attempt(case, reference, attempt)
        # A failure that stopping the run caused says nothing about the agent.
        if attempt.complete or not self.stop.is_set():
            self.keep(attempt, graded)

    def _ask(self, case: Case, attempt: Attempt, prompt: str) -> Attempt:
        settings, outages = self.plan.agents[case.layer], self._outages[case.layer]
        if cause := outages.giving_up():
            return replace(attempt, status="error", error=cause)
        request = self._request(case, attempt, prompt)
        outcome, tries, seconds = ask_with_retries(
            self.agents[case.layer], request, settings.retries, self.stop
        )
        secrets = self.plan.setup.settings.secrets
        if isinstance(outcome, AgentFailure):
            cause = shorten(secrets.scrub(str(outcome))) + (f" (after {tries} tries)" if tries > 1 else "")
            outages.note(outcome, cause)
            cause = f"the follow-up failed: {cause}" if attempt.exchanges else cause
            return replace(attempt, status="timeout" if outcome.timeout else "error", error=cause)
        outages.note(None)
        if settings.prices:
            outcome = replace(outcome, usage=priced(outcome.usage, settings.prices))
        self.budget.charge(outcome.usage, must_cost=bool(settings.prices) or self._unpriced)
        exchange = Exchange(prompt, secrets.scrub(outcome), round(seconds, 4), tries)
        return replace(attempt, exchanges=(*attempt.exchanges, exchange))

    def _request(self, case: Case, attempt: Attempt, prompt: str) -> Request:
        header, (_, streams, context) = self.plan.ledger.header, case.sent
        said = [
            message
            for exchange in attempt.exchanges
            for message in (Message("user", exchange.prompt), Message("assistant", exchange.response.answer))
        ]
        return Request(
            case.evaluation,
            case.question.id,
            question=case.question.question,
            messages=(*said, Message("user", prompt)),
            conversation_id=attempt.exchanges[-1].response.conversation_id if attempt.exchanges else None,
            environment=header.target or header.environment,
            layer=case.layer,
            context=context,
            streams=streams,
            condition=case.context,
        )

    def _run_sql(self, case: Case, attempt: Attempt) -> Attempt:
        if not (self.plan.agents[case.layer].run_sql and attempt.status == "ok"):
            return attempt
        *before, last = attempt.exchanges
        if not last.response.sql or (last.sql_result and last.sql_result.settled):
            return attempt
        self.keep(replace(attempt, status="error", error="the run stopped before the agent's SQL ran"), None)
        return replace(
            attempt, exchanges=(*before, replace(last, sql_result=self.queries.run(last.response.sql)))
        )
