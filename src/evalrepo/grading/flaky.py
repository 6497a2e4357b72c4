"""Find the questions that an agent answers rightly only some of the time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalrepo.evaluations.case import Key
from evalrepo.grading.results import Result
from evalrepo.grading.tally import NO_ASKS, Tally, tally_of

_STEADY_ASKS = 3  # fewer like answers do not show that a question was steady


@dataclass(frozen=True, slots=True)
class Flaky:
    """A question that both passed and failed, in this run or in its record."""

    evaluation: str
    id: str
    before: Tally  # in the baseline and the runs before it
    after: Tally  # in this run, with the asks that confirm a flip
    began_to_vary: bool


def find_flaky(results: Sequence[Result], records: Mapping[Key, Tally]) -> tuple[Flaky, ...]:
    """List the flaky questions. Those that were steady until this run come first."""
    found = []
    for result in results:
        before, after = records.get(result.case.key, NO_ASKS), tally_of(result.grade, further=True)
        if before.varies or after.varies:
            was_steady = before.asks >= _STEADY_ASKS and not before.varies
            found.append(Flaky(*result.case.key, before, after, was_steady))
    return tuple(sorted(found, key=lambda each: not each.began_to_vary))


def is_thin(records: Mapping[Key, Tally], flaky: Sequence[Flaky]) -> bool:
    """Whether the agent varies, while most of the baseline's questions were asked only once."""
    return bool(flaky) and 2 * sum(each.asks == 1 for each in records.values()) > len(records)
