"""Put prices on calls, estimate a run before it starts, and stop it at its budget."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from evalrepo.grading.evidence import Usage
from evalrepo.runs.store.refs import Store
from evalrepo.settings.agents import Prices

_GUESSED_TOKENS = (1000, 300)
_RECENT_RUNS = 20


@dataclass(frozen=True)
class Estimate:
    cost: float
    calls: int
    from_earlier_runs: bool  # else the tokens of a call are a guess
    further_cost: float = 0  # the most that confirming flips could add
    further_calls: int = 0

    def __str__(self) -> str:
        basis = "earlier runs' usage" if self.from_earlier_runs else "a guess at the tokens"
        words = f"Estimated cost: {self.cost:.4g} for {self.calls:,} paid calls, from the prices and {basis}."
        if self.further_calls:
            words += f" Confirming flips adds at most {self.further_cost:.4g}, if every answer turns wrong."
        return words


Confirm = Callable[[Estimate | None], None]  # raises unless the cost is agreed to


def priced(usage: Usage | None, prices: Prices | None) -> Usage | None:
    """Add a cost to the usage, unless it has one. If the tokens are unknown, so is the cost: it is not zero."""
    known = usage or Usage()
    no_tokens = known.input_tokens is None and known.output_tokens is None
    if prices is None or known.cost is not None or (no_tokens and (prices.input or prices.output)):
        return usage
    return replace(known, cost=round(prices.of(known.input_tokens or 0, known.output_tokens or 0), 8))


def estimate(
    store: Store, agent_calls: Sequence[Prices | None], judge_calls: Sequence[Prices | None]
) -> Estimate | None:
    """Estimate the cost of calls, given each one's prices. None where nothing is paid."""
    paid = {"agent": [each for each in agent_calls if each], "judge": [each for each in judge_calls if each]}
    if not any(paid.values()):
        return None
    recent = [each.grading.spending for each in islice(store.outlines(), _RECENT_RUNS)]
    cost, informed = 0.0, True
    for party, calls in paid.items():
        spent = next(
            (each for run in recent if (each := getattr(run, party)).input_tokens or each.output_tokens), None
        )
        tokens = (
            (spent.input_tokens / spent.calls, spent.output_tokens / spent.calls)
            if spent
            else _GUESSED_TOKENS
        )
        cost += sum(prices.of(*tokens) for prices in calls)
        informed = informed and bool(spent or not any(prices.input or prices.output for prices in calls))
    return Estimate(round(cost, 6), sum(map(len, paid.values())), informed)


class Budget:
    """A spending limit. A question starts only while the amount spent, with that likely in flight, is below it."""

    def __init__(self, limit: float | None) -> None:
        self.reason: str | None = None  # why it stopped the run
        self._limit = limit
        self._spent, self._done, self._in_flight = 0.0, 0, 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[bool]:
        if self._limit is None:
            yield True
            return
        with self._changed:
            self._changed.wait_for(self._can_decide)
            if self._spent >= self._limit and not self.reason:
                self.reason = f"the budget of {self._limit:g} is spent"
            allowed = not self.reason
            self._in_flight += 1
        try:
            yield allowed
        finally:
            with self._changed:
                self._in_flight, self._done = self._in_flight - 1, self._done + 1
                self._changed.notify_all()

    def charge(self, usage: Usage | None, *, must_cost: bool) -> None:
        """Count a call's cost. With `must_cost`, an unknown cost stops the run."""
        if self._limit is None:
            return
        with self._changed:
            if usage and usage.cost is not None:
                self._spent += usage.cost
            elif must_cost:
                self.reason = (
                    "the budget cannot be kept: a reply's cost is unknown, for want of `prices` or `usage`"
                )

    def _can_decide(self) -> bool:
        if self.reason or not self._in_flight:
            return True
        return bool(self._done) and self._spent * (1 + self._in_flight / self._done) < (self._limit or 0)
