"""`archive` and `unarchive`: one line in the file, so its history and its runs stay."""

from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.editor import Remove, Set, edit
from evalrepo.git.repository import Repository
from evalrepo.runs.source import working_tree
from evalrepo.versions.commit import BranchEdit, with_trailers


def set_archived(
    repository: Repository,
    evaluation_id: str,
    archived: bool,
    *,
    env: str | None = None,
    message: str | None = None,
    accept: str | None = None,
) -> str | None:
    """The new commit, or None where there was nothing to change."""
    branch = BranchEdit.open(repository, env)
    catalog = branch.source.catalog
    if not env and evaluation_id not in catalog.evaluation_folder.paths:
        working_tree(repository).catalog.path_of(evaluation_id)
        raise EvalrepoError(
            f"{evaluation_id} has never been saved", fix=f"Run `evalrepo save {evaluation_id}` first."
        )
    file = catalog.evaluation(evaluation_id)
    data = catalog.files.read(file.path) or b""
    if file.evaluation.archived != archived:
        data = edit(data, file.path, [Set(("archived",), True) if archived else Remove(("archived",))])
    subject = message or f"{'Archive' if archived else 'Unarchive'} {evaluation_id}"
    return branch.commit({file.path: data}, with_trailers(subject, accept))
