"""Commands that add questions: add, generate, promote."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from evalrepo.cli.cost import confirm_cost, yes_option
from evalrepo.cli.definitions import STATUS
from evalrepo.cli.invocation import WORD, Invocation, json_option
from evalrepo.errors import EvalrepoError

if TYPE_CHECKING:
    from evalrepo.authoring.proposal import Draft

_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the result, and write nothing.")


@click.command()
@click.argument("evaluation", metavar="ID")
@click.option("--question", type=WORD, required=True, metavar="TEXT", help="What the agent is asked.")
@click.option("--id", "name", type=WORD, metavar="NAME", help="The question's id. Default: from its words.")
@click.option("--value", type=WORD, help="The trusted answer itself.")
@click.option("--sql", type=WORD, help="A query that gives it.")
@click.option("--metric", type=WORD, metavar="NAME", help="A metric that gives it.")
@click.option("--start", type=WORD, metavar="DAY", help="The metric's first day.")
@click.option("--end", type=WORD, metavar="DAY", help="The metric's last day.")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="A filter on the metric.")
@click.option("--type", type=WORD, metavar="TYPE", help="Such as count or percent. Default: inferred.")
@click.option("--unit", type=WORD, metavar="CODE", help="A currency.")
@click.option("--tolerance", type=WORD, help="Such as 0, 0.5% or ±0.01.")
@click.option("--fact", "facts", multiple=True, metavar="PHRASE", help="A phrase that the answer must hold.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A tag.")
@click.option("--status", type=STATUS, help="Default: approved.")
@click.option("--no-preview", is_flag=True, help="Do not run the query first.")
@_dry_run_option
@json_option
@click.pass_obj
def add(
    invocation: Invocation, /, evaluation: str, question: str, no_preview: bool, dry_run: bool, **parts: Any
) -> None:
    """Add one question, after running its query. It makes the evaluation if there is none."""
    from evalrepo.authoring.drafting import Known, expectation, notes_on, preview, tidy
    from evalrepo.authoring.proposal import adding
    from evalrepo.reports.text import safe

    source, evaluation = invocation.project.source(), invocation.project.evaluation_id(evaluation)
    name = parts.pop("name") or Known.of(source.catalog, evaluation).claim(question)
    about = {"id": name, "question": question, "status": parts.pop("status"), "tags": parts.pop("tags")}
    proposal = adding(source.catalog, evaluation, [tidy(about | {"expect": expectation(**parts)})])
    file = proposal.after.evaluation(evaluation)
    case = file.cases[-1]
    trusted = None if no_preview else preview(source, case)
    notes = notes_on(file, case)
    if not dry_run:
        proposal.write(source.repository.root)
    lines = [f"The trusted answer is {trusted}."] * bool(trusted) + [f"Note: {each}" for each in notes]
    lines.append(
        "Nothing was written." if dry_run else f"Added {case.name}. `evalrepo save {evaluation}` commits it."
    )
    invocation.emit(
        {"evaluation": evaluation, "id": name, "expected": trusted, "notes": notes, "written": not dry_run},
        map(safe, lines),
    )


@click.command()
@click.argument("evaluation", default="generated", metavar="[ID]")
@click.option(
    "--from",
    "origin",
    type=click.Choice(["metrics", "documents"]),
    help="Default: metrics, unless another option tells.",
)
@click.option(
    "--count", type=click.IntRange(1, 50), metavar="N", help="Default: 10; with --since, 5 for each document."
)
@click.option(
    "--document", "only", multiple=True, metavar="PATH", help="This document, not all of `documents`."
)
@click.option("--category", "categories", multiple=True, metavar="NAME", help="Your own categories.")
@click.option(
    "--since", type=WORD, metavar="REV", help="From each document that is new or changed since REV."
)
@click.option(
    "--feedback", type=WORD, metavar="FILE", help="From the negative feedback in a JSON Lines file."
)
@_dry_run_option
@yes_option
@json_option
@click.pass_obj
def generate(
    invocation: Invocation,
    evaluation: str,
    origin: str | None,
    count: int | None,
    only: tuple[str, ...],
    categories: tuple[str, ...],
    since: str | None,
    feedback: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Propose new questions, as pending, in the evaluation ID (default: generated)."""
    from evalrepo.authoring.from_documents import FOR_A_CHANGE, from_documents
    from evalrepo.authoring.from_feedback import from_feedback, read_feedback
    from evalrepo.authoring.from_metrics import from_metrics
    from evalrepo.names import check_id

    source, evaluation = (
        invocation.project.source(),
        check_id(invocation.project.evaluation_id(evaluation), "an evaluation"),
    )
    documents = origin == "documents" or bool(only or categories or since)
    if documents + bool(feedback) + (origin == "metrics") > 1:
        raise EvalrepoError("questions come from one of metrics, documents and feedback at a time")
    if since and (count := count or FOR_A_CHANGE[0]) not in FOR_A_CHANGE:
        raise EvalrepoError("--since makes 5 to 10 questions for each document")
    if feedback:
        drafts, notes = from_feedback(
            source.catalog, evaluation, read_feedback(invocation.folder / feedback, feedback)
        )
        drafts = drafts[:count]
    elif documents:
        paths = [invocation.project.within_root(each) or each for each in only]
        confirm = partial(confirm_cost, yes=yes)
        drafts, notes = from_documents(
            source, evaluation, count or 10, confirm, only=paths, categories=categories, since=since
        )
    else:
        drafts, notes = from_metrics(source, evaluation, count or 10)
    _add_drafts(invocation, evaluation, drafts, notes, write=not dry_run)


@click.command()
@click.argument("name", metavar="RUN")
@click.argument("question", metavar="ID/QUESTION")
@click.option(
    "--to",
    "evaluation",
    type=WORD,
    default="promoted",
    metavar="ID",
    help="The evaluation to add it to. Default: promoted.",
)
@click.option("--save", is_flag=True, help="Add it as pending, without asking.")
@yes_option
@json_option
@click.pass_obj
def promote(invocation: Invocation, name: str, question: str, evaluation: str, save: bool, yes: bool) -> None:
    """Propose a question from a good answer: its value, or its claims and citations.

    On a terminal you edit and approve it. Elsewhere it is only shown, unless --save is given.
    """
    from evalrepo.authoring.from_answer import from_answer
    from evalrepo.runs.store.journal import open_store

    source = invocation.project.source()
    store = open_store(source.repository)
    run = store.load(store.resolve(name))
    confirm = partial(confirm_cost, yes=yes)
    draft: Draft | None = from_answer(source, run.header.id, run.result(question), evaluation, confirm)
    asking = sys.stdin.isatty() and not (save or invocation.as_json)
    if asking and draft:
        from evalrepo.cli.conversation import approved

        draft = approved(source.catalog, evaluation, draft)
    _add_drafts(invocation, evaluation, [draft] if draft else [], [], write=save or asking)


def _add_drafts(
    invocation: Invocation, evaluation: str, drafts: "Sequence[Draft]", notes: list[str], *, write: bool
) -> None:
    from evalrepo.authoring.proposal import adding
    from evalrepo.reports.definitions import evaluation_lines, question_data
    from evalrepo.reports.text import plural, safe

    proposal = adding(invocation.project.catalog(), evaluation, drafts)
    file = proposal.after.evaluation(evaluation) if drafts else None
    cases = file.cases[-len(drafts) :] if file else ()
    if write:
        proposal.write(invocation.project.root)
    closing = (
        f"Added {plural(len(cases), 'question')}. `evalrepo review {evaluation}` walks through pending ones."
    )
    lines = [
        *(evaluation_lines(file, cases) if file else ()),
        "",
        *map(safe, notes),
        closing if write and cases else "Nothing was written.",
    ]
    invocation.emit(
        {
            "evaluation": evaluation,
            "questions": [*map(question_data, cases)],
            "notes": notes,
            "written": write and bool(cases),
        },
        lines,
    )


COMMANDS = (add, generate, promote)
