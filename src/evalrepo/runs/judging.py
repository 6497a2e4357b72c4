"""Have the judge decide what an answer still lacks a judgment on, and quote what the rules could not read."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from evalrepo.agents.protocol import AgentFailure
from evalrepo.agents.retries import Outages, with_retries
from evalrepo.answers.values import ValueType
from evalrepo.errors import EvalrepoError, located
from evalrepo.evaluations.case import Case
from evalrepo.grading.checks.judged import unjudged
from evalrepo.grading.checks.retrieval import chunks_of
from evalrepo.grading.evidence import Attempt, JudgeIdentity, Quote, Response, Usage
from evalrepo.runs.cost import Budget, priced
from evalrepo.runs.queries import shorten
from evalrepo.settings.environment import JudgeSettings
from evalrepo.settings.loading import Settings

if TYPE_CHECKING:
    from evalrepo.agents.llm.chat import Chat
    from evalrepo.agents.llm.vendors import Prompt

T = TypeVar("T")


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


def reader_for(settings: Settings, cases: Iterable[Case]) -> JudgeSettings | str | None:
    """The judge that may have to read these questions' answers, or why its settings cannot be used.

    That is no error yet: a run whose answers the rules can read needs neither the judge nor its key.
    """
    if "judge" not in settings.tree or not any(case.expect.has_trusted_answer for case in cases):
        return None
    try:
        return settings.read("judge").judge
    except EvalrepoError as error:
        return "; ".join(each.message for each in error.problems or (error.problem,))


def identity_of(judge: JudgeSettings) -> JudgeIdentity:
    from evalrepo.agents.llm.judge import PROMPT_VERSION

    return JudgeIdentity(judge.kind, judge.model, PROMPT_VERSION)


class Judging:
    """Calls to the judge, which many threads may make at once. Each is priced and charged to the budget."""

    def __init__(
        self, judge: JudgeSettings, settings: Settings, budget: Budget, stop: threading.Event
    ) -> None:
        self._settings, self._secrets, self._budget, self._stop = judge, settings.secrets, budget, stop
        self._place = settings.place_of("judge")
        self._outages = Outages("the judge")
        self._chat: Chat | None = None
        self._opening = threading.Lock()

    def connect(self) -> "Chat":
        """Open the client, once. Bad settings raise here."""
        from evalrepo.agents.llm.chat import open_chat

        with self._opening, located(self._place):
            self._chat = self._chat or open_chat(self._settings)
            return self._chat

    def close(self) -> None:
        if self._chat:
            self._chat.close()

    def judged(self, case: Case, attempt: Attempt) -> Attempt:
        """The attempt with the judgments that it lacked, or with the judge's error."""
        from evalrepo.agents.llm.judge import judgments_in, prompt_for

        if attempt.status != "ok" or not (items := unjudged(case, attempt)):
            return attempt
        question = case.question
        prompt = prompt_for(
            question.question, attempt.said, chunks_of(case, attempt) or (), question.streams, items
        )
        attempt, judgments, error = self._call(attempt, prompt, lambda reply: judgments_in(reply, items))
        return replace(
            attempt, judge_asked=True, judgments=(*attempt.judgments, *(judgments or ())), judge_error=error
        )

    def quoted(self, case: Case, attempt: Attempt, place: int, type: ValueType) -> Attempt:
        """The attempt with the judge's quote from one of its replies, or with the judge's error in its place."""
        from evalrepo.agents.llm.judge import passages_in, quote_prompt

        prompt = quote_prompt(case.question.question, attempt.exchanges[place].response.said, type)
        attempt, passages, error = self._call(attempt, prompt, passages_in)
        return attempt.with_quote(
            place, Quote(passages or (), self._secrets.scrub(self._settings.model), error)
        )

    def _call(
        self, attempt: Attempt, prompt: "Prompt", read: Callable[[Response], T]
    ) -> tuple[Attempt, T | None, str | None]:
        """Ask. Returns the attempt with the call's usage, and either what was read or the error."""
        if cause := self._outages.giving_up():
            return attempt, None, cause
        try:
            chat = self.connect()
        except EvalrepoError as error:
            return attempt, None, unusable(self._secrets.scrub(error.problem.message))
        reply = with_retries(lambda: chat.try_once(prompt), self._settings.retries, self._stop)[0]
        try:
            if isinstance(reply, AgentFailure):
                raise reply
            usage = priced(reply.usage, self._settings.prices)
            self._budget.charge(usage, must_cost=self._settings.prices is not None)
            attempt = replace(attempt, judge_usage=(*attempt.judge_usage, usage or Usage()))
            found = read(self._secrets.scrub(reply))
        except AgentFailure as failure:
            cause = f"the judge failed: {shorten(self._secrets.scrub(str(failure)))}"
            self._outages.note(failure, cause)
            return attempt, None, cause
        self._outages.note(None)
        return attempt, found, None


def unusable(cause: str) -> str:
    return f"the judge is needed to read this answer, and its settings cannot be used: {cause}"
