"""Evaluations: the files' own keys."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import Field

from evalrepo.app.editing import Applied, Contents
from evalrepo.app.merge_patch import news, spelled, without
from evalrepo.authoring.proposal import creating, patching
from evalrepo.errors import EvalrepoError, problem_data
from evalrepo.evaluations.catalog import Catalog, EvaluationFile
from evalrepo.evaluations.evaluation import Evaluation
from evalrepo.names import PRODUCTION
from evalrepo.reports.definitions import evaluation_data
from evalrepo.web.api.paging import Page, Paged
from evalrepo.web.api.parameters import Env, described_by
from evalrepo.web.api.questions import check_tolerances, new_question
from evalrepo.web.api.replies import AtCommit, Shown, ShownProblem
from evalrepo.web.api.routing import resource
from evalrepo.web.api.saving import Saved, Saving, saved_data
from evalrepo.web.workspace import Here, Workspace

router = resource("evaluations")

_DERIVED = ("path", "total", "counts")
_OWN_KEYS = {"tolerance", "measures", "criteria"}


class NewEvaluation(Evaluation):
    """An evaluation's file, and its id."""

    id: str


class ShownEvaluation(Shown):
    id: str
    path: str
    name: str | None
    description: str | None
    archived: bool
    locale: str
    tolerance: str | dict[str, str] | None
    measures: dict[str, Any]
    criteria: list[Any]
    total: int
    counts: dict[str, int] = Field(description="Its questions, by status.")


class EvaluationList(AtCommit, Paged):
    evaluations: list[ShownEvaluation]
    problems: list[ShownProblem] = Field(description="The errors in files that are left out of the list.")


class OneEvaluation(AtCommit):
    evaluation: ShownEvaluation


class SavedEvaluation(Saved, OneEvaluation):
    pass


@router.get("/evaluations", response_model=EvaluationList)
def list_evaluations(workspace: Here, page: Page, env: Env = PRODUCTION, archived: bool = False) -> Any:
    source = workspace.source(env)
    files, problems = workspace.evaluations(source)
    files = [file for file in files if archived or not file.evaluation.archived]
    return {
        "environment": env,
        "commit": source.commit,
        "evaluations": [*map(_shown, page.of(files))],
        "problems": [*map(problem_data, problems)],
        **page.extent(files),
    }


@router.post("/evaluations", response_model=SavedEvaluation, status_code=201)
def create_evaluation(
    saving: Saving,
    body: Annotated[dict[str, Any], described_by(NewEvaluation), Body()],
    env: Env = PRODUCTION,
) -> Any:
    if not isinstance(name := body.get("id"), str):
        raise EvalrepoError("`id` is missing", fix="Give the evaluation's id, as text.")
    given = body.get("questions") or []
    if not (isinstance(given, list) and all(isinstance(each, dict) for each in given)):
        raise EvalrepoError("`questions` must be a list of objects")
    defaults = Evaluation(questions=()).model_dump(mode="json")
    tree = spelled(news(without(body, ("id", "questions", *_DERIVED)), defaults))

    def change(catalog: Catalog) -> Contents:
        proposal = creating(catalog, name, tree | {"questions": [*map(new_question, given)]})
        for question, case in zip(given, proposal.after.evaluation(name).cases, strict=True):
            check_tolerances(question, case)
        return proposal.files

    return _saved(saving.workspace, saving.commit(env, change), name)


@router.get("/evaluations/{evaluation}", response_model=OneEvaluation)
def read_evaluation(workspace: Here, evaluation: str, env: Env = PRODUCTION) -> Any:
    source = workspace.source(env)
    file = source.catalog.evaluation(evaluation)
    return {"environment": env, "commit": source.commit, "evaluation": _shown(file)}


@router.patch("/evaluations/{evaluation}", response_model=SavedEvaluation)
def change_evaluation(
    saving: Saving,
    evaluation: str,
    patch: Annotated[dict[str, Any], Body(examples=[{"archived": True}])],
    env: Env = PRODUCTION,
) -> Any:
    """A JSON merge patch of the file's own keys."""
    if "questions" in patch:
        raise EvalrepoError(
            "a patch of `questions` would replace them all", fix="Change each through its own route."
        )

    def change(catalog: Catalog) -> Contents:
        wanted = news(without(patch, _DERIVED), _shown(catalog.evaluation(evaluation)))
        if wanted.get("archived") is False:
            wanted["archived"] = None  # as `unarchive` leaves it
        return patching(catalog, evaluation, None, spelled(wanted)).files

    return _saved(saving.workspace, saving.commit(env, change), evaluation)


@router.delete("/evaluations/{evaluation}", response_model=Saved)
def delete_evaluation(saving: Saving, evaluation: str, env: Env = PRODUCTION) -> Any:
    """Its history and its runs stay."""
    return saved_data(saving.commit(env, lambda catalog: {catalog.path_of(evaluation): None}))


def _shown(file: EvaluationFile) -> dict[str, Any]:
    return evaluation_data(file) | file.evaluation.model_dump(mode="json", include=_OWN_KEYS)


def _saved(workspace: Workspace, done: Applied, evaluation: str) -> dict[str, Any]:
    return saved_data(done) | {"evaluation": _shown(workspace.catalog_at(done.commit).evaluation(evaluation))}
