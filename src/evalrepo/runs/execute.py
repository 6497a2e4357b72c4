"""Execute a plan: read the trusted values, ask the agent and the judge, read the values again, and store the run."""

import glob
import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from evalrepo.agents.kinds import open_agent
from evalrepo.agents.protocol import Agent, AgentFailure, Message, Request
from evalrepo.agents.retries import Outages, ask_with_retries
from evalrepo.answers.types import answer_type
from evalrepo.answers.values import Trusted
from evalrepo.errors import EvalrepoError, located
from evalrepo.evaluations.case import Case
from evalrepo.grading.checks.judged import unjudged
from evalrepo.grading.checks.value import needs_quote, trusted_answer
from evalrepo.grading.confirmation import Confirmation
from evalrepo.grading.evidence import Attempt, Exchange, QueryResult, Quote, Reference
from evalrepo.grading.grade import grade_attempt
from evalrepo.grading.results import UNREAD, AttemptGrade
from evalrepo.grading.stability import Fingerprint, same_rows
from evalrepo.names import digest
from evalrepo.runs.cost import Budget, priced
from evalrepo.runs.flips import next_ask, open_flips
from evalrepo.runs.judging import Judging, unusable
from evalrepo.runs.plan import Plan, unanswered, unread
from evalrepo.runs.queries import Queries, agent_sql, shorten
from evalrepo.runs.run import Run
from evalrepo.runs.store.journal import Journal
from evalrepo.runs.store.refs import Store
from evalrepo.runs.workers import work_through
from evalrepo.settings.environment import FingerprintSettings

_FINGERPRINT_SECONDS = 60
Watcher = Callable[[Case, int], None]


@dataclass(frozen=True)
class Clients:
    """All that a run talks to."""

    agents: dict[str, Agent]  # by layer
    judging: Judging | None
    queries: Queries
    budget: Budget


def execute(plan: Plan, watch: Watcher | None = None, stop: threading.Event | None = None) -> Run:
    """Collect, grade and store. `watch` hears of each finished attempt, from any thread.

    Ctrl-C, `stop` and the plan's time limit end the run early; it is then stored as interrupted.
    """
    if plan.finished:
        return plan.finished
    repository, state = plan.setup.source.repository, plan.state
    journal, stop = Journal(repository, state.header.id), stop or threading.Event()
    with plan.setup.settings.secrets.guarding(), ExitStack() as connections:
        clients = connections.enter_context(connected(plan, stop))
        with journal.held():
            journal.start(state)
            if state.occasion.reason == "run":
                Store(repository).note_made(state.header.id)
            started = time.monotonic()
            try:
                finished = _collect(plan, clients, journal, watch, stop)
                if not finished and plan.timeout and time.monotonic() - started >= plan.timeout:
                    reason = f"the time limit of {plan.timeout:g} s was reached"
                    state.occasion = replace(state.occasion, stopped=reason)
            except KeyboardInterrupt:
                finished = False
            finally:
                stop.set()
                connections.close()
            seconds = round(time.monotonic() - started, 3)
            return journal.store(Store(repository), state, interrupted=not finished, seconds=seconds)


def collect_unstored(plan: Plan) -> None:
    """Gather evidence into the plan's state, and leave no journal and no run."""
    stop = threading.Event()
    with connected(plan, stop) as clients:
        try:
            _collect(plan, clients, None, None, stop)
        finally:
            stop.set()


@contextmanager
def connected(plan: Plan, stop: threading.Event) -> Iterator[Clients]:
    """Open the agents, the judge and the warehouse. Bad settings raise here, before anything is asked."""
    settings = plan.setup.settings
    with settings.secrets.guarding(), plan.setup.source.folder(settings) as root, ExitStack() as stack:
        agents: dict[str, Agent] = {}
        for layer, wanted in plan.agents.items():
            shared = next((agents[other] for other in agents if plan.agents[other] == wanted), None)
            with located(settings.place_of("agent")):
                agents[layer] = shared or stack.enter_context(closing(open_agent(wanted, root)))
        budget = Budget(plan.budget)
        judging = None
        if judge := plan.callable_judge:
            judging = stack.enter_context(closing(Judging(judge, settings, budget, stop)))
            if plan.judge:
                judging.connect()
        queries = stack.enter_context(closing(Queries(settings, root)))
        queries.prepare(unread(plan.state).values())
        if any(each.run_sql for each in plan.agents.values()):
            queries.warehouse()
        if plan.fingerprint and not plan.state.occasion.fingerprint:
            with located(settings.place_of("fingerprint")):
                if not (before := read_fingerprint(plan.fingerprint, queries)):
                    raise EvalrepoError("the fingerprint's patterns match no file")
            plan.state.occasion = replace(plan.state.occasion, fingerprint=Fingerprint(before))
        yield Clients(agents, judging, queries, budget)


def _collect(
    plan: Plan,
    clients: Clients,
    journal: Journal | None,
    watch: Watcher | None,
    stop: threading.Event,
) -> bool:
    """Gather the run's evidence. Returns False if it was stopped before the end."""
    state, queries, budget = plan.state, clients.queries, clients.budget
    deadline = time.monotonic() + plan.timeout if plan.timeout else None

    def keep(item: Attempt | Reference, graded: AttemptGrade | None = None) -> None:
        if journal:
            journal.write(item)
        state.add(item, graded)

    # References come first: the type of a query's column tells the reader what to look for.
    answered = {case.query_key for case in state.cases if (held := state.attempt(case, 1)) and held.exchanges}
    pending = unanswered(state)
    if not queries.read_all(
        unread(state), keep, late=lambda case: case.query_key in answered, stop=stop, deadline=deadline
    ):
        return False

    if not any(each.run_sql for each in plan.agents.values()):
        queries.close()  # an open DuckDB file would lock the agent out
    asker = _Asker(plan, clients.agents, clients.judging, budget, queries, keep, stop)

    def within_budget(case: Case, number: int) -> bool:
        with budget.turn() as allowed:
            if allowed:
                asker.make_attempt(case, number)
            else:
                state.occasion = replace(state.occasion, stopped=budget.reason)
        return allowed

    def ask(item: tuple[Case, int]) -> None:
        if within_budget(*item) and watch and not stop.is_set():
            watch(*item)

    def settle(flip: tuple[Case, Confirmation]) -> None:
        case, found = flip
        while not stop.is_set() and (number := next_ask(state, case, found.record)):
            # An ask that measures nothing has had its retries, so the rest is left to `--resume`.
            if not (within_budget(case, number) and state.is_measured(case, number)):
                return

    if not work_through(pending, ask, plan.concurrency, stop, deadline) or state.occasion.stopped:
        return False
    flips = open_flips(state)
    if not work_through(flips, settle, plan.concurrency, stop, deadline) or state.occasion.stopped:
        return False
    return read_again(plan, [case for case, _ in (*pending, *flips)], queries, keep, stop, deadline)


@dataclass
class _Asker:
    """Makes attempts: the question, the agent's SQL, the judge's quote and a follow-up if needed, and the judgments."""

    plan: Plan
    agents: Mapping[str, Agent]  # by layer
    judging: Judging | None
    budget: Budget
    queries: Queries
    keep: Callable[[Attempt, AttemptGrade | None], None]
    stop: threading.Event

    def __post_init__(self) -> None:
        self._outages = {layer: Outages("the agent", self.plan.concurrency) for layer in self.agents}
        judge = self.plan.callable_judge
        self._unpriced = not (judge and judge.prices) and not any(
            each.prices for each in self.plan.agents.values()
        )

    def make_attempt(self, case: Case, number: int) -> None:
        """Make or finish one attempt. It starts from what the run holds, so that no answer is asked for twice."""
        state = self.plan.state
        reference = state.reference(case)
        earlier = state.attempt(case, number)
        attempt = replace(earlier, status="ok", error=None) if earlier else Attempt(*case.key, number)
        attempt = attempt.without_failed_quotes()
        attempt = self._run_sql(
            case, attempt if attempt.exchanges else self._ask(case, attempt, case.question.question)
        )
        attempt, graded = self._read(case, attempt)

        follow_up = self.plan.agents[case.layer].follow_up
        if follow_up and len(attempt.exchanges) == 1 and (attempt.quote_error or _is_unread(graded)):
            trusted = trusted_answer(case, reference)
            assert isinstance(trusted, Trusted)
            words = answer_type(trusted.type).follow_up(trusted.asked) if follow_up is True else follow_up
            self.keep(replace(attempt, status="error", error="the run stopped before the follow-up"), None)
            attempt, graded = self._read(case, self._run_sql(case, self._ask(case, attempt, words)))
        if self.judging and self.plan.judge and attempt.status == "ok" and unjudged(case, attempt):
            self.keep(
                replace(attempt, judge_asked=True, judge_error="the run stopped before the judge answered"),
                None,
            )
            attempt = self.judging.judged(case, attempt)
            graded = grade_attempt(case, reference, attempt)
        # A failure that stopping the run caused says nothing about the agent.
        if attempt.complete or not self.stop.is_set():
            self.keep(attempt, graded)

    def _read(self, case: Case, attempt: Attempt) -> tuple[Attempt, AttemptGrade]:
        """Grade the attempt, after the judge has quoted from each reply that the rules are not sure of."""
        reference = self.plan.state.reference(case)
        graded = grade_attempt(case, reference, attempt)
        if not self.plan.reader or attempt.status != "ok" or not (attempt.quote_error or _is_unread(graded)):
            return attempt, graded
        trusted = trusted_answer(case, reference)
        assert isinstance(trusted, Trusted)
        for place, exchange in enumerate(attempt.exchanges):
            if exchange.quote or _is_read(graded) or not needs_quote(trusted, exchange):
                continue
            if self.judging:
                self.keep(
                    attempt.with_quote(place, Quote(error="the run stopped before the judge answered")), None
                )
                attempt = self.judging.quoted(case, attempt, place, trusted.type)
            else:
                attempt = attempt.with_quote(place, Quote(error=unusable(str(self.plan.reader))))
            graded = grade_attempt(case, reference, attempt)
        # Once the answer is read, a failure of the judge leaves nothing for `--resume` to do.
        return attempt.without_failed_quotes() if _is_read(graded) else attempt, graded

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
        header, (_, streams, context) = self.plan.state.header, case.sent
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
        if (last.sql_result and last.sql_result.settled) or not (sql := agent_sql(last.response)):
            return attempt
        self.keep(replace(attempt, status="error", error="the run stopped before the agent's SQL ran"), None)
        return replace(attempt, exchanges=(*before, replace(last, sql_result=self.queries.run(sql))))


def _is_unread(graded: AttemptGrade) -> bool:
    return any(check.failure in UNREAD for check in graded.checks)


def _is_read(graded: AttemptGrade) -> bool:
    return any(check.rung for check in graded.checks)


def read_again(
    plan: Plan,
    asked: Sequence[Case],
    queries: Queries,
    keep: Callable[[Reference], None],
    stop: threading.Event,
    deadline: float | None,
) -> bool:
    """Read the fingerprint and the trusted values a second time, to see whether the data changed meanwhile."""
    state = plan.state
    queries.close()
    if plan.fingerprint and (earlier := state.occasion.fingerprint) and not earlier.moved:
        with suppress(EvalrepoError):  # the answers still count; the run says that this could not be read
            after = read_fingerprint(plan.fingerprint, queries)
            state.occasion = replace(state.occasion, fingerprint=replace(earlier, after=after))

    def note(key: str, result: QueryResult) -> None:
        first = state.references[key]
        held = first.result.table and result.table and same_rows(first.result.table, result.table)
        if not held or first.moved_to:
            keep(replace(first, moved_to=None if held else result))

    cases = {
        first.key: case
        for case in (asked if plan.read_twice else ())
        if (first := state.reference(case))
        and first.result.table
        and not (first.moved_to and first.moved_to.table)
    }
    try:
        queries.prepare(cases.values())
    except EvalrepoError as error:
        for key in cases:
            note(key, QueryResult("", status="error", error=queries.secrets.scrub(str(error))))
        return True
    return queries.read_all(
        cases,
        lambda read: note(read.key, read.result),
        late=lambda _: True,
        stop=stop,
        deadline=deadline,
        rivals=False,
    )


def read_fingerprint(settings: FingerprintSettings, queries: Queries) -> str:
    """A digest of what the agent knows: of a query's rows, a URL's text, or some files."""
    if settings.sql:
        result = queries.run(settings.sql)
        if result.table is None:
            raise EvalrepoError(f"the fingerprint's query failed: {result.error}")
        return digest(sorted(map(digest, result.table.rows)))
    if settings.url:
        from evalrepo.agents.client import Service

        try:
            with (
                closing(Service(settings.url, settings.headers, _FINGERPRINT_SECONDS)) as service,
                service.call("GET") as reply,
            ):
                reply.check()
                return digest(reply.text())
        except AgentFailure as failure:
            raise EvalrepoError(
                f"the fingerprint cannot be read: {shorten(queries.secrets.scrub(str(failure)))}"
            ) from None
    return digest(digests) if (digests := file_digests(settings.files, queries.root)) else ""


def file_digests(patterns: tuple[str, ...], root: Path) -> dict[str, str]:
    names = {name for pattern in patterns for name in glob.glob(pattern, root_dir=root, recursive=True)}
    digests = {}
    try:
        for name in (name for name in names if (root / name).is_file()):
            with (root / name).open("rb") as file:
                digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise EvalrepoError(f"a file cannot be read: {error}") from None
    return digests
