"""A checked change to evaluation files, which happens wholly or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalrepo.errors import Conflict, Location, raise_errors
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.editor import Append, Edit, Remove, edit, patch_edits
from evalrepo.files import ChangedFiles, write_all
from evalrepo.formats.portable import as_yaml
from evalrepo.names import EVALUATIONS, check_id

Draft = dict[str, Any]  # a question, as it would be written


@dataclass(frozen=True)
class Proposal:
    before: Catalog
    after: Catalog
    files: dict[str, bytes]

    def write(self, root: Path) -> None:
        write_all(root, {path: (self.before.files.read(path), data) for path, data in self.files.items()})


def propose(catalog: Catalog, edits: Mapping[str, Sequence[Edit]]) -> Proposal:
    """`edits` are by evaluation."""
    paths = {name: catalog.path_of(name) for name, some in edits.items() if some}
    return checked(
        catalog,
        {
            name: (path, edit(catalog.files.read(path) or b"", path, edits[name]))
            for name, path in paths.items()
        },
    )


def adding(catalog: Catalog, evaluation_id: str, drafts: Sequence[Draft]) -> Proposal:
    """It makes the evaluation where there is none."""
    if evaluation_id in catalog.evaluation_folder.paths or not drafts:
        return propose(catalog, {evaluation_id: [Append(("questions",), each) for each in drafts]})
    return creating(catalog, evaluation_id, {"questions": list(drafts)})


def patching(
    catalog: Catalog, evaluation_id: str, question_id: str | None, patch: Mapping[str, Any]
) -> Proposal:
    """Change a question's keys, or with no id the file's own. See `patch_edits`."""
    here = ("questions", catalog.evaluation(evaluation_id).place_of(question_id)) if question_id else ()
    return propose(catalog, {evaluation_id: patch_edits(patch, here)})


def removing(catalog: Catalog, evaluation_id: str, question_id: str) -> Proposal:
    place = catalog.evaluation(evaluation_id).place_of(question_id)
    return propose(catalog, {evaluation_id: [Remove(("questions", place))]})


def creating(catalog: Catalog, evaluation_id: str, tree: dict[str, Any]) -> Proposal:
    refuse_taken(catalog, evaluation_id)
    return checked(catalog, {evaluation_id: (f"{EVALUATIONS}/{evaluation_id}.yaml", as_yaml(tree))})


def refuse_taken(catalog: Catalog, evaluation_id: str) -> None:
    """Whatever the case, since many file systems ignore it."""
    check_id(evaluation_id, "an evaluation")
    for taken, path in catalog.evaluation_folder.paths.items():
        if taken.casefold() == evaluation_id.casefold():
            fix = f"Add questions to it with `evalrepo add {taken}`."
            raise Conflict(f"there is already an evaluation {taken!r}", where=Location(path), fix=fix)


def checked(catalog: Catalog, changed: Mapping[str, tuple[str, bytes]]) -> Proposal:
    """`changed` holds each evaluation's path and new bytes."""
    files = dict(changed.values())
    after = Catalog(ChangedFiles(catalog.files, files))
    raise_errors(problem for name in changed for problem in after.check_evaluation(name)[1])
    return Proposal(catalog, after, files)
