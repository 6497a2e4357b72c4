"""How often a question passed: in one run, and over the runs before it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from evalrepo.grading.results import AttemptGrade, Grade


@dataclass(frozen=True, slots=True)
class Tally:
    """Passes out of measured asks. An ask that ended in an error is in neither."""

    passes: int
    asks: int

    @classmethod
    def of(cls, grades: Iterable[AttemptGrade]) -> "Tally":
        verdicts = [each.verdict for each in grades if each.verdict]
        return cls(verdicts.count("pass"), len(verdicts))

    @property
    def failures(self) -> int:
        return self.asks - self.passes

    @property
    def varies(self) -> bool:
        return 0 < self.passes < self.asks

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.passes + other.passes, self.asks + other.asks)

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(self.passes - other.passes, self.asks - other.asks)

    def __str__(self) -> str:
        return f"{self.passes} of {self.asks}"


NO_ASKS = Tally(0, 0)


def tally_of(grade: Grade, *, further: bool = False) -> Tally:
    """Count a question's attempts, and on request its further asks. A verdict that a person reversed is one ask."""
    if grade.outcome.verdict != grade.original.verdict:
        return Tally.of([grade.outcome])
    return Tally.of(grade.asks if further else grade.attempts)


def earlier_tally(own: Tally, runs: Sequence[Tally]) -> Tally:
    """Add up a question's tallies in the runs before a baseline, given newest first.

    A change between runs may be an agent that broke or was mended unannounced. So unless the question has varied
    within one run, only the runs since that change count.
    """
    if not any(each.varies for each in (own, *runs)):
        runs = list(takewhile(lambda each: not each.asks or bool(each.passes) == bool(own.passes), runs))
    return sum(runs, NO_ASKS)
