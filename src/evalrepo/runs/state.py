"""The evidence of a run in progress."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from evalrepo.evaluations.case import Case, Key
from evalrepo.evaluations.evaluation import RUNNABLE
from evalrepo.grading.baseline import Baseline
from evalrepo.grading.evidence import Attempt, Reference
from evalrepo.grading.grade import grade
from evalrepo.grading.overrides import with_overrides
from evalrepo.grading.results import AttemptGrade, Override, Result
from evalrepo.runs.run import GradingInfo, Header


@dataclass
class RunState:
    """Threads add to it at once; each addition is one assignment to a dict."""

    header: Header
    occasion: GradingInfo
    cases: list[Case]
    baseline: Baseline | None = None
    references: dict[str, Reference] = field(default_factory=dict)
    # With its grade where collecting has worked that out already, so that no answer is read twice.
    attempts: dict[tuple[Key, int], tuple[Attempt, AttemptGrade | None]] = field(default_factory=dict)
    marks: dict[Key, tuple[str, ...]] = field(default_factory=dict)  # left by a regrade
    overrides: list[Override] = field(default_factory=list)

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
        return all((case.key, number) in self.attempts for case in self.running for number in self.numbers)

    @property
    def running(self) -> list[Case]:
        """A regrade may have found some questions rejected."""
        return [case for case in self.cases if case.question.status in RUNNABLE]

    def result(self, case: Case) -> Result:
        held = [pair for number in self.numbers if (pair := self.attempts.get((case.key, number)))]
        known = [graded for _, graded in held if graded]
        result = grade(
            case, self.reference(case), [attempt for attempt, _ in held], self.header.repeat, known
        )
        result = with_overrides(result, self.overrides) if self.overrides else result
        if marks := self.marks.get(case.key):
            return replace(result, grade=replace(result.grade, marks=(*result.grade.marks, *marks)))
        return result
