"""Evaluations: the files' own keys."""

from typing import Annotated, Any

from fastapi import Body
from pydantic import Field

from evalrepo.app import questions
from evalrepo.app.editing import Applied
from evalrepo.app.merge_patch import evaluation_json
from evalrepo.errors import EvalrepoError, problem_data
from evalrepo.evaluations.evaluation import Evaluation
from evalrepo.names import PRODUCTION
from evalrepo.web.api.conventions import (
    AtCommit,
    Env,
    Page,
    Paged,
    Shown,
    ShownProblem,
    described_by,
    resource,
)
from evalrepo.web.api.saving import Saved, Saving, saved_data
from evalrepo.web.workspace import Here

router = resource("evaluations")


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
        "evaluations": [*map(evaluation_json, page.of(files))],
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
    return _saved(questions.create_evaluation(saving.workspace, saving.to(env), name, body), name)


@router.get("/evaluations/{evaluation}", response_model=OneEvaluation)
def read_evaluation(workspace: Here, evaluation: str, env: Env = PRODUCTION) -> Any:
    source = workspace.source(env)
    file = source.catalog.evaluation(evaluation)
    return {"environment": env, "commit": source.commit, "evaluation": evaluation_json(file)}


@router.patch("/evaluations/{evaluation}", response_model=SavedEvaluation)
def change_evaluation(
    saving: Saving,
    evaluation: str,
    patch: Annotated[dict[str, Any], Body(examples=[{"archived": True}])],
    env: Env = PRODUCTION,
) -> Any:
    """A JSON merge patch of the file's own keys."""
    return _saved(
        questions.change_evaluation(saving.workspace, saving.to(env), evaluation, patch), evaluation
    )


@router.delete("/evaluations/{evaluation}", response_model=Saved)
def delete_evaluation(saving: Saving, evaluation: str, env: Env = PRODUCTION) -> Any:
    """Its history and its runs stay."""
    return saved_data(questions.delete_evaluation(saving.workspace, saving.to(env), evaluation))


def _saved(done: Applied, evaluation: str) -> dict[str, Any]:
    return saved_data(done) | {"evaluation": evaluation_json(done.after.evaluation(evaluation))}
