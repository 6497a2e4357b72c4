"""The commands that ask questions on a terminal. Nothing is written before their end."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from evalrepo.cli.invocation import Invocation
from evalrepo.errors import EvalrepoError

if TYPE_CHECKING:
    from evalrepo.authoring.proposal import Draft
    from evalrepo.authoring.tracks import Track
    from evalrepo.evaluations.case import Case, Key
    from evalrepo.evaluations.catalog import Catalog
    from evalrepo.runs.source import Source

_KEYS = {"p": "pending", "t": "trial", "a": "approved", "g": "golden", "r": "rejected"}


@click.command()
@click.argument("evaluation", metavar="ID")
@click.pass_obj
def new(invocation: Invocation, evaluation: str) -> None:
    """Make an evaluation by answering a few questions. `add` does the same from flags."""
    from evalrepo.authoring.drafting import Known
    from evalrepo.authoring.proposal import adding, refuse_taken

    source = invocation.project.source()
    refuse_taken(source.catalog, evaluation)
    if not sys.stdin.isatty():
        raise EvalrepoError(
            "`new` is a conversation, and there is no terminal", fix=f"Use `evalrepo add {evaluation}`."
        )
    known, drafts = Known.of(source.catalog, evaluation), []
    while True:
        text = click.prompt("What would someone ask the agent?", prompt_suffix=" ").strip()
        if draft := _one_question(source, evaluation, {"id": known.claim(text), "question": text}):
            drafts.append(draft)
        if not click.confirm("Another question?", default=not drafts):
            break
    adding(source.catalog, evaluation, drafts).write(source.repository.root)
    click.echo(
        f"Wrote {evaluation}. Next: `evalrepo run {evaluation}`, then `evalrepo save`."
        if drafts
        else "Nothing was written."
    )


def _one_question(source: "Source", evaluation: str, about: "Draft") -> "Draft | None":
    from evalrepo.authoring.drafting import expectation, nudges, preview
    from evalrepo.authoring.proposal import adding
    from evalrepo.reports.text import safe

    while True:
        try:
            draft = about | {"expect": expectation(**_trusted_answer(source.catalog, about["question"]))}
            case = adding(source.catalog, evaluation, [draft]).after.evaluation(evaluation).cases[0]
            click.echo(safe(f"The trusted answer is {preview(source, case)}."))
        except EvalrepoError as error:
            click.echo(safe(f"That does not work: {error.problem._replace(where=None)}"))
            if click.confirm("Try again?", default=True):
                continue
            return None
        notes = list(nudges(case))
        for note in notes:
            click.echo(safe(f"Note: {note}"))
        if notes:
            draft["question"] = click.prompt("Reword the question, or keep it", default=about["question"])
        return draft if click.confirm("Keep it?", default=True) else None


def _trusted_answer(catalog: "Catalog", question: str) -> dict[str, Any]:
    metrics = list(catalog.metric_folder.paths)
    kinds = [*["metric"] * bool(metrics), "sql", "value"]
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


def approved(catalog: "Catalog", evaluation: str, draft: "Draft") -> "Draft | None":
    """Show a draft, and let the person edit it until they approve or drop it."""
    from evalrepo.authoring.proposal import adding
    from evalrepo.formats.portable import as_yaml
    from evalrepo.reports.text import quoted, safe
    from evalrepo.yamlfile.document import Document

    text = as_yaml(draft | {"status": "approved"}).decode()
    while True:
        click.echo(quoted(text))
        choice = click.prompt("Approve, edit or drop it?", type=click.Choice(["approve", "edit", "drop"]))
        if choice == "drop":
            return None
        if choice == "edit":
            text = click.edit(text, extension=".yaml") or text
            continue
        try:
            edited: Draft = Document(text, "the question").root.data
            adding(catalog, evaluation, [edited])
            return edited
        except EvalrepoError as error:
            click.echo(safe(str(error)))


def walk_through(cases: "Sequence[Case]", tracks: "Mapping[Key, Track]") -> "dict[Key, str]":
    """The status that the person chose for each question."""
    from evalrepo.evaluations.evaluation import RUNNABLE
    from evalrepo.reports.definitions import question_lines

    chosen = {}
    for number, case in enumerate(cases, 1):
        click.echo(
            "\n".join(
                [
                    "",
                    f"{number} of {len(cases)}, in {case.evaluation}",
                    *question_lines(case, tracks.get(case.key)),
                ]
            )
        )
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


COMMANDS = (new,)
