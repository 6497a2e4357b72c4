"""Choose a run's questions. A filter that matches nothing is an error, so a typo never narrows a run."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from evalrepo.definitions.case import Case
from evalrepo.definitions.catalog import Catalog, EvaluationFile
from evalrepo.definitions.evaluation import RUNNABLE
from evalrepo.definitions.names import did_you_mean
from evalrepo.errors import EvalrepoError, NotFound
from evalrepo.runs.run import Scope


def select_files(catalog: Catalog, scope: Scope) -> list[EvaluationFile]:
    """An archived evaluation runs only when it is named or asked for."""
    files = catalog.evaluations(dict.fromkeys(scope.evaluations) or None)
    return [file for file in files if scope.evaluations or scope.archived or not file.evaluation.archived]


def select_cases(files: Sequence[EvaluationFile], scope: Scope) -> list[Case]:
    everything = [case for file in files for case in file.cases]
    if not everything:
        raise _nothing(
            "there are no questions, or only archived ones", "Write some in evaluations/<id>.yaml."
        )
    cases = everything
    for what, wanted, labels in (
        ("tag", scope.tags, lambda case: case.question.tags),
        ("id", scope.questions, lambda case: (case.name, case.question.id)),
    ):
        cases = _having(what, wanted, labels, cases, everything)
    chosen = [case for case in cases if case.question.status in RUNNABLE]
    chosen = [case for case in chosen if not scope.statuses or case.question.status in scope.statuses]
    if not chosen:
        counts = Counter(case.question.status for case in cases)
        held = ", ".join(f"{count} {status}" for status, count in counts.items())
        cause = f"the matching questions are {held}" if cases else "no question matches all the filters"
        raise _nothing(cause, "Only trial, approved and golden questions run." if cases else None)
    return chosen


def _having(
    what: str,
    wanted: Sequence[str],
    labels: Callable[[Case], Iterable[str]],
    cases: list[Case],
    everything: list[Case],
) -> list[Case]:
    if not wanted:
        return cases
    known = {label for case in everything for label in labels(case)}
    for label in wanted:
        if label not in known:
            fix = did_you_mean(label, known, f"{what}s")
            kind = NotFound if what == "id" else EvalrepoError
            raise kind(f"nothing was selected: no question has the {what} {label!r}", fix=fix)
    chosen = set(wanted)
    return [case for case in cases if not chosen.isdisjoint(labels(case))]


def _nothing(cause: str, fix: str | None) -> EvalrepoError:
    return EvalrepoError(f"nothing was selected: {cause}", fix=fix)
