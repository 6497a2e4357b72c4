"""An evaluation's questions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, Query
from pydantic import Field
from pydantic_core import PydanticCustomError

from evalrepo.app.editing import Applied, Contents
from evalrepo.app.merge_patch import news, spelled, without
from evalrepo.authoring.drafting import tidy
from evalrepo.authoring.proposal import Draft, adding, patching, removing
from evalrepo.authoring.tracks import Filter, Track, chosen
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Case
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.evaluation import Question, QuestionStatus
from evalrepo.names import PRODUCTION
from evalrepo.reports.definitions import question_data
from evalrepo.runs.source import Source
from evalrepo.settings.rates import parse_tolerance
from evalrepo.web.api.paging import Page, Paged, Window
from evalrepo.web.api.parameters import Env, described_by
from evalrepo.web.api.replies import AtCommit, Shown
from evalrepo.web.api.routing import resource
from evalrepo.web.api.saving import Saved, Saving, saved_data
from evalrepo.web.question_ids import refuse_taken_id
from evalrepo.web.workspace import Here, Workspace
from evalrepo.yamlfile.tree import as_read

router = resource("questions")

_ALL = "/evaluations/{evaluation}/questions"
_ONE = _ALL + "/{question}"
_DERIVED = ("evaluation", "line", "tolerance", *(each.name for each in fields(Track)))

Sort = Literal["id", "status", "tag", "category", "difficulty", "source", "result"]


class ShownQuestion(Shown):
    evaluation: str
    id: str
    question: str
    status: QuestionStatus
    tags: list[str]
    source: dict[str, str | None] | None
    category: str | None
    difficulty: str | None
    streams: dict[str, Any]
    contexts: dict[str, Any] | None
    expect: dict[str, Any] | None
    tolerance: str | dict[str, str] = Field(description="The one in force: its own, or its file's.")
    line: int | None


class TrackedQuestion(ShownQuestion):
    last_result: str | None
    last_run: str | None
    flags: list[str]


class QuestionList(AtCommit, Paged):
    questions: list[TrackedQuestion]


class OneQuestion(AtCommit):
    question: TrackedQuestion


class SavedQuestion(Saved):
    question: ShownQuestion


@dataclass(frozen=True)
class _Choice:
    status: Annotated[tuple[QuestionStatus, ...], Query()] = ()
    tag: Annotated[tuple[str, ...], Query()] = ()
    category: Annotated[tuple[str, ...], Query()] = ()
    difficulty: Annotated[tuple[str, ...], Query()] = ()
    source: Annotated[tuple[str, ...], Query()] = ()
    result: Annotated[tuple[Literal["pass", "fail", "error", "none"], ...], Query()] = ()
    flag: Annotated[tuple[Literal["ready", "stale", "candidate"], ...], Query()] = ()
    search: str | None = None
    sort: Sort | None = None

    @property
    def filter(self) -> Filter:
        return Filter(
            statuses=self.status,
            tags=self.tag,
            categories=self.category,
            difficulties=self.difficulty,
            sources=self.source,
            results=self.result,
            flags=self.flag,
            search=self.search,
        )


Choice = Annotated[_Choice, Depends()]


@router.get("/questions", response_model=QuestionList)
def search_questions(
    workspace: Here, choice: Choice, page: Page, env: Env = PRODUCTION, archived: bool = False
) -> Any:
    """The questions of every evaluation."""
    source = workspace.source(env)
    files = [file for file in source.catalog.evaluations() if archived or not file.evaluation.archived]
    cases = chosen(
        (case for file in files for case in file.cases), workspace.tracks(source), choice.filter, choice.sort
    )
    return _listed(workspace, source, cases, page)


@router.get(_ALL, response_model=QuestionList)
def list_questions(
    workspace: Here, evaluation: str, choice: Choice, page: Page, env: Env = PRODUCTION
) -> Any:
    source = workspace.source(env)
    return _listed(
        workspace, source, workspace.questions(source, evaluation, choice.filter, choice.sort), page
    )


@router.post(_ALL, response_model=SavedQuestion, status_code=201)
def create_question(
    saving: Saving,
    evaluation: str,
    body: Annotated[dict[str, Any], described_by(Question), Body()],
    env: Env = PRODUCTION,
) -> Any:
    def change(catalog: Catalog) -> Contents:
        catalog.path_of(evaluation)  # `adding` would make it
        refuse_taken_id(catalog, evaluation, body.get("id"))
        proposal = adding(catalog, evaluation, [new_question(body)])
        check_tolerances(body, proposal.after.evaluation(evaluation).cases[-1])
        return proposal.files

    return _saved(saving.workspace, saving.commit(env, change), evaluation, body["id"])


@router.get(_ONE, response_model=OneQuestion)
def read_question(workspace: Here, evaluation: str, question: str, env: Env = PRODUCTION) -> Any:
    source = workspace.source(env)
    case = source.catalog.evaluation(evaluation).case(question)
    shown = question_data(case, workspace.tracks(source).get(case.key, Track()))
    return {"environment": env, "commit": source.commit, "question": shown}


@router.patch(_ONE, response_model=SavedQuestion)
def change_question(
    saving: Saving,
    evaluation: str,
    question: str,
    patch: Annotated[dict[str, Any], Body(examples=[{"status": "golden", "expect": {"tolerance": "1%"}}])],
    env: Env = PRODUCTION,
) -> Any:
    """A JSON merge patch: an object changes the keys that it names, and null removes one."""
    if patch.get("evaluation", evaluation) != evaluation:
        raise EvalrepoError(
            "a question cannot be moved by changing its `evaluation`",
            fix="Add it to the other evaluation, and delete it here.",
        )

    def change(catalog: Catalog) -> Contents:
        file = catalog.evaluation(evaluation)
        before = file.case(question)
        wanted = spelled(news(without(patch, _DERIVED), question_data(before)))
        refuse_taken_id(catalog, evaluation, wanted.get("id"), question)
        proposal = patching(catalog, evaluation, question, wanted)
        check_tolerances(patch, before, proposal.after.evaluation(evaluation).cases[file.place_of(question)])
        return proposal.files

    return _saved(saving.workspace, saving.commit(env, change), evaluation, patch.get("id", question))


@router.delete(_ONE, response_model=Saved)
def delete_question(saving: Saving, evaluation: str, question: str, env: Env = PRODUCTION) -> Any:
    return saved_data(saving.commit(env, lambda catalog: removing(catalog, evaluation, question).files))


def new_question(given: Mapping[str, Any]) -> Draft:
    """Without the empty keys that a read fills in."""
    draft = {key: value for key, value in without(given, _DERIVED).items() if value not in (None, [], {})}
    if isinstance(source := draft.get("source"), dict):
        draft["source"] = tidy(source)
    return spelled(draft)


def check_tolerances(given: Mapping[str, Any], *cases: Case) -> None:
    """A read's `tolerance` may be sent back. Any other was meant as a change, which must not be dropped."""
    in_force = [case.tolerance for case in cases]
    with suppress(PydanticCustomError):
        if "tolerance" not in given or parse_tolerance(given["tolerance"]) in in_force:
            return
    raise EvalrepoError(
        "a question's `tolerance` only shows the one in force",
        fix="Set `expect.tolerance`, and leave it out.",
    )


def _listed(workspace: Workspace, source: Source, cases: Sequence[Case], page: Window) -> dict[str, Any]:
    tracks = workspace.tracks(source)
    return {
        "environment": source.environment,
        "commit": source.commit,
        "questions": [question_data(case, tracks.get(case.key, Track())) for case in page.of(cases)],
        **page.extent(cases),
    }


def _saved(workspace: Workspace, done: Applied, evaluation: str, question: object) -> dict[str, Any]:
    case = workspace.catalog_at(done.commit).evaluation(evaluation).case(as_read(question))
    return saved_data(done) | {"question": question_data(case)}
