"""`restore`: bring back an older version of an evaluation, or of one question, as a new commit."""

from dataclasses import dataclass

from evalrepo.changes.diff import Change, diff_catalogs
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.editor import transplant_question
from evalrepo.files import ChangedFiles
from evalrepo.git.checkout import bring_back
from evalrepo.git.repository import Repository
from evalrepo.names import EVALUATIONS, check_id, did_you_mean
from evalrepo.versions.commit import BranchEdit, with_trailers
from evalrepo.versions.history import resolve_version


@dataclass(frozen=True)
class Restored:
    evaluation: str
    question: str | None
    restored_from: str
    branch: str
    commit: str | None  # None where it was at that version already
    changes: list[Change]
    notes: list[str]


def restore(
    repository: Repository,
    evaluation_id: str,
    version: str,
    *,
    question: str | None = None,
    env: str | None = None,
    message: str | None = None,
    accept: str | None = None,
) -> Restored:
    check_id(evaluation_id, "an evaluation")
    edit = BranchEdit.open(repository, env)
    today = edit.source.catalog
    old = resolve_version(repository, evaluation_id, version, edit.tip)
    then = old.catalog(repository)
    old_file = then.evaluation(evaluation_id)
    data = then.files.read(old_file.path) or b""
    path = today.evaluation_folder.paths.get(
        evaluation_id, f"{EVALUATIONS}/{evaluation_id}.{old.path.rpartition('.')[2]}"
    )

    cases = [case for case in old_file.cases if question in (None, case.question.id)]
    if question:
        if not cases:
            fix = did_you_mean(question, {case.question.id for case in old_file.cases}, "questions")
            raise EvalrepoError(f"{evaluation_id} has no question {question!r} at {version}", fix=fix)
        if (current := today.files.read(path)) is None:
            raise EvalrepoError(
                f"{evaluation_id} has been deleted", fix="Restore it whole, without --question."
            )
        data = transplant_question(current, data, question, path)

    files, notes = {path: data}, []
    for name in sorted(
        {case.expect.metric.name for case in cases if case.expect.metric and not case.expect.metric.provider}
    ):
        old_path = then.metric_folder.paths[name]
        if name not in today.metric_folder.paths:
            files[old_path] = then.files.read(old_path) or b""
            notes.append(f"The metric {name} had been deleted, so it is restored too.")
        elif today.check_metric(name)[0] != then.check_metric(name)[0]:
            notes.append(f"The metric {name} has changed since that version, and stays as it is today.")
    after = Catalog(ChangedFiles(today.files, files))
    now = {case.key[1]: case for case in after.evaluation(evaluation_id).cases}
    if question and (now[question].tolerance, now[question].locale) != (cases[0].tolerance, cases[0].locale):
        notes.append("The file's default tolerance or locale has changed since, and today's applies.")

    what = f"{evaluation_id}/{question}" if question else evaluation_id
    commit = edit.commit(files, with_trailers(message or f"Restore {what} to {old.commit[:12]}", accept))
    if edit.branch == repository.checked_out_branch() and bring_back(repository, path):
        notes.append(f"{path} had been deleted from the working tree, and is back.")
    return Restored(
        evaluation_id, question, old.commit, edit.branch, commit, diff_catalogs(today, after), notes
    )
