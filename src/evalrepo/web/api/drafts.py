"""Pending questions that come from a good answer, or from users' feedback."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import Field

from evalrepo.app.editing import Contents, apply_change
from evalrepo.authoring.drafting import Known
from evalrepo.authoring.from_answer import from_answer
from evalrepo.authoring.from_feedback import Feedback, from_feedback
from evalrepo.authoring.proposal import Draft, adding
from evalrepo.evaluations.catalog import Catalog
from evalrepo.names import PRODUCTION, check_id
from evalrepo.reports.definitions import question_data
from evalrepo.web.api.parameters import Asked, Env, Name
from evalrepo.web.api.paying import Yes, confirm_cost
from evalrepo.web.api.questions import ShownQuestion
from evalrepo.web.api.routing import resource
from evalrepo.web.api.saving import Committer, Saved, Saving, saved_data
from evalrepo.web.api.stored import stored_run

router = resource("questions")


class Promotion(Asked):
    question: Name = Field(description="`EVALUATION/QUESTION` in the run.")
    to: Name = Field("promoted", description="The evaluation to add it to, which need not exist.")
    save: bool = False
    yes: Yes = False


class FeedbackBatch(Asked):
    feedback: list[Feedback] = Field(max_length=1000)
    to: Name = Field("generated", description="The evaluation to add them to, which need not exist.")
    dry_run: bool = False


class Drafted(Saved):
    evaluation: str
    questions: list[ShownQuestion]
    notes: list[str]
    written: bool


@router.post("/runs/{run}/promote", response_model=Drafted)
def promote_answer(saving: Saving, run: str, body: Promotion, env: Env = PRODUCTION) -> Any:
    """Propose a question from a good answer. It is committed only with `save`."""
    stored = stored_run(saving.workspace, run)
    source, confirm = saving.workspace.source(env), partial(confirm_cost, yes=body.yes)
    draft = from_answer(source, stored.header.id, stored.result(body.question), body.to, confirm)

    def drafted(catalog: Catalog) -> tuple[list[Draft], list[str]]:
        # Drafting may ask a model, so it holds up no other save; and one of those may have taken the id.
        return [draft | {"id": Known.of(catalog, body.to).claim(draft["question"])}], []

    return _add(saving, env, body.to, drafted, write=body.save)


@router.post("/feedback", response_model=Drafted)
def add_feedback(saving: Saving, body: FeedbackBatch, env: Env = PRODUCTION) -> Any:
    """Each negative one becomes a pending question, unless it is asked already."""
    return _add(
        saving,
        env,
        body.to,
        lambda catalog: from_feedback(catalog, body.to, body.feedback),
        write=not body.dry_run,
    )


def _add(
    saving: Committer,
    env: str,
    evaluation: str,
    drafted: Callable[[Catalog], tuple[list[Draft], list[str]]],
    *,
    write: bool,
) -> dict[str, Any]:
    check_id(evaluation, "an evaluation")
    found: dict[str, Any] = {"evaluation": evaluation}

    def change(catalog: Catalog) -> Contents:
        drafts, notes = drafted(catalog)
        proposal = adding(catalog, evaluation, drafts)
        cases = proposal.after.evaluation(evaluation).cases[-len(drafts) :] if drafts else ()
        found.update(questions=[*map(question_data, cases)], notes=notes)
        return proposal.files

    done = apply_change(saving.workspace, saving.to(env, dry_run=not write), change)
    return saved_data(done) | found | {"written": done.changed}
