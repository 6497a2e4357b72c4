"""What `new`, `promote` and `review` ask on a terminal. Nothing is written here."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from evalrepo.app.project import Project
from evalrepo.errors import EvalrepoError

if TYPE_CHECKING:
    from evalrepo.authoring.drafting import Draft
    from evalrepo.authoring.tracks import Track
    from evalrepo.evaluations.case import Case, Key
    from evalrepo.evaluations.catalog import Catalog

_KEYS = {"p": "pending", "t": "trial", "a": "approved", "g": "golden", "r": "rejected"}


def ask_for_questions(project: Project, evaluation: str) -> "list[Draft]":
    drafts = []
    while True:
        text = click.prompt("What would someone ask the agent?", prompt_suffix=" ").strip()
        if draft := _one_question(project, evaluation, text):
            drafts.append(draft)
        if not click.confirm("Another question?", default=not drafts):
            return drafts


def _one_question(project: Project, evaluation: str, text: str) -> "Draft | None":
    from evalrepo.app.editing import Destination
    from evalrepo.app.forms import typed_question
    from evalrepo.app.questions import add_question
    from evalrepo.reports.text import safe

    while True:
        try:
            draft = typed_question(text, **_trusted_answer(project.catalog(), text))
            tried = add_question(project, Destination(dry_run=True), evaluation, draft, preview=True)
        except EvalrepoError as error:
            click.echo(safe(f"That does not work: {error.problem._replace(where=None)}"))
            if click.confirm("Try again?", default=True):
                continue
            return None
        click.echo(safe(f"The trusted answer is {tried.trusted}."))
        for note in tried.notes:
            click.echo(safe(f"Note: {note}"))
        if tried.notes:
            draft["question"] = click.prompt("Reword the question, or keep it", default=text)
        return draft if click.confirm("Keep it?", default=True) else None


def _trusted_answer(catalog: "Catalog", question: str) -> dict[str, Any]:
    metrics = list(catalog.metric_folder.paths)
    kinds = ["metric", "sql", "value"] if metrics else ["sql", "value"]
    kind = click.prompt(
        "Where does the trusted answer come from?", type=click.Choice(kinds), default=kinds[0]
    )
    if kind == "metric":
        parts: dict[str, Any] = {"metric": click.prompt("Which metric?", type=click.Choice(metrics))}
        parts["start"], parts["end"] = (
            _optional(f"{day} day of the period, such as 2026-01-31") for day in ("First", "Last")
        )
        parts["where"] = list(iter(lambda: _optional("A filter, such as region=EMEA"), ""))
    else:
        parts = {
            kind: click.prompt("The query" if kind == "sql" else "The value, such as 412, $1,250.50 or 10%")
        }
    exact = question.lower().startswith(("how many", "which", "when"))
    return parts | {
        "tolerance": click.prompt("Tolerance: 0, a percentage, or ±amount", default="0" if exact else "0.5%")
    }


def _optional(what: str) -> str:
    return str(click.prompt(f"{what} (Enter for none)", default="", show_default=False)).strip()


def approve_draft(project: Project, evaluation: str, draft: "Draft") -> "Draft | None":
    """Show a draft, and let the person edit it until they approve or drop it."""
    from evalrepo.app.editing import Destination
    from evalrepo.app.forms import to_yaml, with_yaml
    from evalrepo.app.questions import add_questions
    from evalrepo.reports.text import quoted, safe

    text = to_yaml(draft | {"status": "approved"})
    while True:
        click.echo(quoted(text))
        choice = click.prompt("Approve, edit or drop it?", type=click.Choice(["approve", "edit", "drop"]))
        if choice == "drop":
            return None
        if choice == "edit":
            text = click.edit(text, extension=".yaml") or text
            continue
        try:
            edited = with_yaml({}, text, "the question")
            add_questions(project, Destination(dry_run=True), evaluation, [edited])
            return edited
        except EvalrepoError as error:
            click.echo(safe(str(error)))


def choose_statuses(cases: "Sequence[Case]", tracks: "Mapping[Key, Track]") -> "dict[Key, str]":
    """The status that the person chose for each question."""
    from evalrepo.evaluations.evaluation import RUNNABLE
    from evalrepo.reports.definitions import question_lines

    chosen = {}
    for number, case in enumerate(cases, 1):
        click.echo(f"\n{number} of {len(cases)}, in {case.evaluation}")
        click.echo("\n".join(question_lines(case, tracks.get(case.key))))
        keys = [
            key for key, status in _KEYS.items() if case.expect.checks_something or status not in RUNNABLE
        ]
        offer = ", ".join(f"[{key}]{_KEYS[key][1:]}" for key in keys)
        key = click.prompt(
            f"{offer}, [s]kip, [q]uit and save",
            type=click.Choice([*keys, "s", "q"]),
            default="s",
            show_choices=False,
        )
        if key == "q":
            break
        if key != "s":
            chosen[case.key] = _KEYS[key]
    return chosen
