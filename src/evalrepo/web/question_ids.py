"""Tell an id that is taken from one that is not valid, which the check of a file does not."""

from evalrepo.errors import Conflict, Location
from evalrepo.evaluations.catalog import Catalog


def refuse_taken_id(catalog: Catalog, evaluation_id: str, wanted: object, own: str | None = None) -> None:
    """Whatever the case. `own` is the id of the question that is being renamed."""
    if not isinstance(wanted, str) or evaluation_id not in catalog.evaluation_folder.paths:
        return
    file, folded = catalog.evaluation(evaluation_id), wanted.casefold()
    for case in file.cases:
        if case.question.id != own and case.question.id.casefold() == folded:
            where = Location(file.path, case.line)
            raise Conflict(f"the id {case.question.id!r} is taken", where=where, fix="Choose another.")
