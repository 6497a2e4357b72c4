"""Have the judge decide what an answer still lacks a judgment on."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from evalrepo.agents.protocol import AgentFailure
from evalrepo.agents.retries import Outages, with_retries
from evalrepo.errors import EvalrepoError, located
from evalrepo.evaluations.case import Case
from evalrepo.grading.checks.judged import unjudged
from evalrepo.grading.checks.retrieval import chunks_of
from evalrepo.grading.evidence import Attempt, JudgeIdentity, Usage
from evalrepo.runs.cost import Budget, priced
from evalrepo.runs.queries import shorten
from evalrepo.settings.environment import JudgeSettings
from evalrepo.settings.loading import Settings


def judge_for(settings: Settings, cases: Iterable[Case]) -> JudgeSettings | None:
    """The judge for these questions, if any. Claims need one; a refusal uses one only where it is set."""
    concerned = [case for case in cases if case.expect.may_use_judge]
    judge = settings.read("judge").judge if concerned else None
    if judge is None and (needy := next((case for case in concerned if case.expect.needs_judge), None)):
        fix = "Add a `judge:` block with its `kind` and `model`."
        raise EvalrepoError(
            f"{needy.name} needs a judge, and none is set", where=settings.place_of("judge"), fix=fix
        )
    return judge


def identity_of(judge: JudgeSettings) -> JudgeIdentity:
    from evalrepo.agents.llm.judge import PROMPT_VERSION

    return JudgeIdentity(judge.kind, judge.model, PROMPT_VERSION)


class Judging:
    def __init__(
        self, judge: JudgeSettings, settings: Settings, budget: Budget, stop: threading.Event
    ) -> None:
        from evalrepo.agents.llm.chat import open_chat

        self._settings, self._secrets, self._budget, self._stop = judge, settings.secrets, budget, stop
        self._outages = Outages("the judge")
        with located(settings.place_of("judge")):
            self._chat = open_chat(judge)

    def close(self) -> None:
        self._chat.close()

    def judged(self, case: Case, attempt: Attempt) -> Attempt:
        """The attempt with the judgments that it lacked, or with the judge's error."""
        from evalrepo.agents.llm.judge import judgments_in, prompt_for

        if attempt.status != "ok" or not (items := unjudged(case, attempt)):
            return attempt
        attempt = replace(attempt, judge_asked=True)
        if cause := self._outages.giving_up():
            return replace(attempt, judge_error=cause)
        question = case.question
        prompt = prompt_for(
            question.question, attempt.said, chunks_of(case, attempt) or (), question.streams, items
        )
        reply = with_retries(lambda: self._chat.try_once(prompt), self._settings.retries, self._stop)[0]
        try:
            if isinstance(reply, AgentFailure):
                raise reply
            usage = priced(reply.usage, self._settings.prices)
            self._budget.charge(usage, must_cost=self._settings.prices is not None)
            attempt = replace(attempt, judge_usage=(*attempt.judge_usage, usage or Usage()))
            judgments = judgments_in(self._secrets.scrub(reply), items)
        except AgentFailure as failure:
            cause = f"the judge failed: {shorten(self._secrets.scrub(str(failure)))}"
            self._outages.note(failure, cause)
            return replace(attempt, judge_error=cause)
        self._outages.note(None)
        return replace(attempt, judgments=(*attempt.judgments, *judgments), judge_error=None)
