"""The evidence of a run in progress."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from evalrepo.definitions.case import Case, Key
from evalrepo.grading.evidence import Attempt, Reference
from evalrepo.grading.grade import grade
from evalrepo.grading.results import AttemptGrade, Result
from evalrepo.runs.run import Header, Occasion


@dataclass
class Ledger:
    """Threads add to it at once; each addition is one assignment to a dict."""

    header: Header
    occasion: Occasion
    cases: list[Case]
    references: dict[str, Reference] = field(default_factory=dict)
    # With its grade where collecting has worked that out already, so that no answer is read twice.
    attempts: dict[tuple[Key, int], tuple[Attempt, AttemptGrade | None]] = field(default_factory=dict)

    def add(self, item: Attempt | Reference, graded: AttemptGrade | None = None) -> None:
        if isinstance(item, Reference):
            self.references[item.key] = item
        else:
            self.attempts[(item.evaluation, item.id), item.number] = item, graded

    def evidence(self) -> Iterable[Attempt | Reference]:
        return [*self.references.values(), *(attempt for attempt, _ in self.attempts.values())]

    def attempt(self, case: Case, number: int) -> Attempt | None:
        return self.attempts.get((case.key, number), (None,))[0]

    def reference(self, case: Case) -> Reference | None:
        return self.references.get(case.query_key or "")

    @property
    def numbers(self) -> range:
        return range(1, self.header.repeat + 1)

    @property
    def complete(self) -> bool:
        return len(self.attempts) == len(self.cases) * self.header.repeat

    def result(self, case: Case) -> Result:
        held = [pair for number in self.numbers if (pair := self.attempts.get((case.key, number)))]
        known = [graded for _, graded in held if graded]
        return grade(case, self.reference(case), [attempt for attempt, _ in held], self.header.repeat, known)
