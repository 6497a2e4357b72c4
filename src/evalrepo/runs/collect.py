"""Carry out a plan: the only part of a run that talks to the outside."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from evalrepo.agents.kinds import open_agent
from evalrepo.agents.protocol import Agent
from evalrepo.definitions.case import Case
from evalrepo.errors import EvalrepoError, located
from evalrepo.grading.evidence import Attempt, Reference
from evalrepo.grading.results import AttemptGrade
from evalrepo.grading.stability import Fingerprint
from evalrepo.runs.cost import Budget
from evalrepo.runs.fingerprint import read_fingerprint
from evalrepo.runs.interview import Interviewer
from evalrepo.runs.journal import Journal
from evalrepo.runs.judging import Judging
from evalrepo.runs.plan import Plan, unanswered, unread
from evalrepo.runs.queries import Queries
from evalrepo.runs.run import Run
from evalrepo.runs.second_reading import read_again
from evalrepo.runs.store import Store
from evalrepo.runs.workers import work_through

Watcher = Callable[[Case, int], None]


@dataclass(frozen=True)
class Parties:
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
    repository, ledger = plan.setup.source.repository, plan.ledger
    journal, stop = Journal(repository, ledger.header.id), stop or threading.Event()
    with plan.setup.settings.secrets.guarding(), ExitStack() as outside:
        parties = outside.enter_context(connected(plan, stop))
        with journal.held():
            journal.start(ledger)
            if ledger.occasion.reason == "run":
                Store(repository).note_made(ledger.header.id)
            started = time.monotonic()
            try:
                finished = _collect(plan, parties, journal, watch, stop)
            except KeyboardInterrupt:
                finished = False
            finally:
                stop.set()
                outside.close()
            seconds = round(time.monotonic() - started, 3)
            return journal.store(Store(repository), ledger, interrupted=not finished, seconds=seconds)


def collect_unstored(plan: Plan) -> None:
    """Fill the plan's ledger, and leave no journal and no run."""
    stop = threading.Event()
    with connected(plan, stop) as parties:
        try:
            _collect(plan, parties, None, None, stop)
        finally:
            stop.set()


@contextmanager
def connected(plan: Plan, stop: threading.Event) -> Iterator[Parties]:
    """Bad settings show here, before anything is asked or written."""
    settings = plan.setup.settings
    with settings.secrets.guarding(), plan.setup.source.folder(settings) as root, ExitStack() as stack:
        agents: dict[str, Agent] = {}
        for layer, wanted in plan.agents.items():
            shared = next((agents[other] for other in agents if plan.agents[other] == wanted), None)
            with located(settings.place_of("agent")):
                agents[layer] = shared or stack.enter_context(closing(open_agent(wanted, root)))
        budget = Budget(plan.budget)
        judging = (
            stack.enter_context(closing(Judging(plan.judge, settings, budget, stop))) if plan.judge else None
        )
        queries = stack.enter_context(closing(Queries(settings, root)))
        queries.prepare(unread(plan.ledger).values())
        if any(each.run_sql for each in plan.agents.values()):
            queries.warehouse()
        if plan.fingerprint and not plan.ledger.occasion.fingerprint:
            with located(settings.place_of("fingerprint")):
                if not (before := read_fingerprint(plan.fingerprint, queries)):
                    raise EvalrepoError("the fingerprint's patterns match no file")
            plan.ledger.occasion = replace(plan.ledger.occasion, fingerprint=Fingerprint(before))
        yield Parties(agents, judging, queries, budget)


def _collect(
    plan: Plan,
    parties: Parties,
    journal: Journal | None,
    watch: Watcher | None,
    stop: threading.Event,
) -> bool:
    ledger, queries, budget = plan.ledger, parties.queries, parties.budget
    deadline = time.monotonic() + plan.timeout if plan.timeout else None

    def keep(item: Attempt | Reference, graded: AttemptGrade | None = None) -> None:
        if journal:
            journal.write(item)
        ledger.add(item, graded)

    # References come first: the type of a query's column tells the reader what to look for.
    answered = {
        case.query_key for case in ledger.cases if (held := ledger.attempt(case, 1)) and held.exchanges
    }
    pending = unanswered(ledger)
    if not queries.read_all(
        unread(ledger), keep, late=lambda case: case.query_key in answered, stop=stop, deadline=deadline
    ):
        return False

    if not any(each.run_sql for each in plan.agents.values()):
        queries.close()  # an open DuckDB file would lock the agent out
    interviewer = Interviewer(plan, parties.agents, parties.judging, budget, queries, keep, stop)

    def ask(item: tuple[Case, int]) -> None:
        with budget.turn() as allowed:
            if not allowed:
                ledger.occasion = replace(ledger.occasion, stopped=budget.reason)
                return
            interviewer.interview(*item)
        if watch and not stop.is_set():
            watch(*item)

    finished = work_through(pending, ask, plan.concurrency, stop, deadline) and not ledger.occasion.stopped
    return finished and read_again(plan, [case for case, _ in pending], queries, keep, stop, deadline)
