"""What a run's calls used and cost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evalrepo.grading.evidence import Attempt, Usage


@dataclass(frozen=True, slots=True)
class Spent:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # None where no call had a price or told its cost
    unpriced_calls: int = 0

    @classmethod
    def of(cls, usages: Sequence[Usage | None]) -> "Spent":
        told = [each for each in usages if each]
        costs = [each.cost for each in told if each.cost is not None]
        tokens = sum(each.input_tokens or 0 for each in told), sum(each.output_tokens or 0 for each in told)
        return cls(len(usages), *tokens, round(sum(costs), 8) if costs else None, len(usages) - len(costs))


@dataclass(frozen=True, slots=True)
class Spending:
    agent: Spent = Spent()
    judge: Spent = Spent()
    total: float | None = None

    @classmethod
    def of(cls, attempts: Iterable[Attempt]) -> "Spending":
        held = list(attempts)
        agent = Spent.of([exchange.response.usage for attempt in held for exchange in attempt.exchanges])
        judge = Spent.of([usage for attempt in held for usage in attempt.judge_usage])
        costs = [each.cost for each in (agent, judge) if each.cost is not None]
        return cls(agent, judge, round(sum(costs), 8) if costs else None)
