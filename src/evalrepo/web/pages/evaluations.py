"""The evaluations, one evaluation's questions, and the changes that are made from those lists."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Response

from evalrepo.app.editing import Contents
from evalrepo.app.forms import as_shown
from evalrepo.authoring.drafting import tidy, tolerance_of, tolerance_words
from evalrepo.authoring.proposal import creating, patching
from evalrepo.authoring.tracks import SORTS, Filter, moving
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Case
from evalrepo.evaluations.catalog import Catalog, EvaluationFile
from evalrepo.evaluations.editor import patch_between
from evalrepo.evaluations.evaluation import QuestionStatus
from evalrepo.git.checkout import edited_in
from evalrepo.reports.definitions import evaluation_data
from evalrepo.reports.text import plural
from evalrepo.settings.rates import write_tolerance
from evalrepo.web.pages.context import Paged, RequestContext, Saving

router = APIRouter(prefix="/evaluations")

_CHOICES = 200  # in one filter's menu
Words = Annotated[list[str] | None, Query()]


@dataclass
class _Choice:
    """The filters of `evalrepo list`. A menu that is left alone sends empty text."""

    status: Words = None
    tag: Words = None
    category: Words = None
    difficulty: Words = None
    source: Words = None
    result: Words = None
    flag: Words = None
    search: str = ""
    sort: str = ""

    @property
    def wanted(self) -> Filter:
        lists = (self.status, self.tag, self.category, self.difficulty, self.source, self.result, self.flag)
        statuses, tags, categories, difficulties, sources, results, flags = (
            [*filter(None, each or ())] for each in lists
        )
        return Filter(statuses, tags, categories, difficulties, sources, results, flags, self.search.strip())

    def cases(self, ctx: RequestContext, evaluation: str) -> list[Case]:
        return ctx.workspace.questions(
            ctx.source, evaluation, self.wanted, self.sort if self.sort in SORTS else None
        )


@dataclass
class _Details:
    name: Annotated[str, Form()] = ""
    description: Annotated[str, Form()] = ""
    tolerance: Annotated[str, Form()] = ""
    locale: Annotated[str, Form()] = ""

    @classmethod
    def of(cls, file: EvaluationFile) -> "_Details":
        held = file.evaluation
        tolerance = tolerance_words(write_tolerance(held.tolerance)) if held.tolerance else ""
        return cls(held.name or "", held.description or "", tolerance, held.locale)

    @property
    def tree(self) -> dict[str, Any]:
        typed = {name: as_shown(text) for name, text in vars(self).items()}
        return tidy(typed | {"tolerance": tolerance_of(typed["tolerance"])})


def summary(ctx: RequestContext, file: EvaluationFile) -> dict[str, Any]:
    """`evaluation_data`, with the last results and what the filters can offer."""

    def compute() -> dict[str, Any]:
        tracks, questions = ctx.workspace.tracks(ctx.source), [case.question for case in file.cases]
        choices: dict[str, set[str | None]] = {
            "tag": {tag for each in questions for tag in each.tags},
            "category": {each.category for each in questions},
            "difficulty": {each.difficulty for each in questions},
            "source": {each.source.document for each in questions if each.source},
        }
        return evaluation_data(file) | {
            "results": Counter(tracks[case.key].last_result for case in file.cases if case.official),
            "choices": {name: sorted(filter(None, some))[:_CHOICES] for name, some in choices.items()},
        }

    return ctx.workspace.cached(("summary", ctx.workspace.state_of(ctx.source), file.id), compute)


@router.get("")
def evaluations(ctx: RequestContext, page: int = 1) -> Response:
    files, problems = ctx.workspace.evaluations(ctx.source)
    paged = Paged.of(sorted(files, key=lambda file: file.evaluation.archived), page)
    rows = [summary(ctx, file) for file in paged.rows]
    return ctx.show("evaluations.html", paged=paged, rows=rows, problems=problems)


@router.post("")
def create(
    ctx: RequestContext, saving: Saving, id: Annotated[str, Form()], details: Annotated[_Details, Depends()]
) -> Response:
    name = id.strip()
    tree: dict[str, Any] = details.tree | {"questions": []}
    done = ctx.save(saving, lambda catalog: creating(catalog, name, tree).files, f"Create {name}")
    return ctx.go(ctx.saved(done, "evaluations", name))


@router.get("/{evaluation}")
def questions(
    ctx: RequestContext, evaluation: str, choice: Annotated[_Choice, Depends()], page: int = 1
) -> Response:
    (file, problems), repository = (
        ctx.source.catalog.check_evaluation(evaluation),
        ctx.workspace.repository,
    )
    if file is None:
        return ctx.show("broken.html", evaluation=evaluation, problems=problems)
    return ctx.show(
        "evaluation.html",
        file=file,
        summary=summary(ctx, file),
        paged=Paged.of(choice.cases(ctx, evaluation), page),
        tracks=ctx.workspace.tracks(ctx.source),
        choice=choice,
        sorts=SORTS,
        details=_Details.of(file),
        edited=repository.checked_out_branch() == ctx.source.branch
        and edited_in(repository.root, [file.path]),
    )


@router.get("/{evaluation}/ids")
def matching_ids(ctx: RequestContext, evaluation: str, choice: Annotated[_Choice, Depends()]) -> list[str]:
    return [case.question.id for case in choice.cases(ctx, evaluation)]


@router.post("/{evaluation}/status")
def move(
    ctx: RequestContext,
    saving: Saving,
    evaluation: str,
    status: Annotated[QuestionStatus, Form()],
    selected: Annotated[str, Form()] = "",
) -> Response:
    if not (ids := selected.split()):
        raise EvalrepoError("no question is selected", fix="Tick some first.")

    def change(catalog: Catalog) -> Contents:
        file = catalog.evaluation(evaluation)
        return moving(catalog, {file.case(each).key: status for each in ids}).files

    done = ctx.save(saving, change, f"Move {plural(len(ids), 'question')} of {evaluation} to {status}")
    return ctx.go(ctx.saved(done, "evaluations", evaluation))


@router.post("/{evaluation}/details")
def describe(
    ctx: RequestContext, saving: Saving, evaluation: str, details: Annotated[_Details, Depends()]
) -> Response:
    def change(catalog: Catalog) -> Contents:
        before = _Details.of(catalog.evaluation(evaluation))
        return patching(catalog, evaluation, None, patch_between(before.tree, details.tree)).files

    return ctx.go(ctx.saved(ctx.save(saving, change), "evaluations", evaluation))


@router.post("/{evaluation}/archive")
def archive(
    ctx: RequestContext, saving: Saving, evaluation: str, archived: Annotated[bool, Form()]
) -> Response:
    done = ctx.save(
        saving,
        lambda catalog: patching(catalog, evaluation, None, {"archived": archived or None}).files,
        f"{'Archive' if archived else 'Unarchive'} {evaluation}",
    )
    return ctx.go(ctx.saved(done, "evaluations", evaluation))
