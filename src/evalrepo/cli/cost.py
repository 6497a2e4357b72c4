"""Ask before money is spent."""

import sys
from typing import TYPE_CHECKING

import click

from evalrepo.errors import EvalrepoError

if TYPE_CHECKING:
    from evalrepo.runs.cost import Estimate

yes_option = click.option("--yes", is_flag=True, help="Start paid calls without asking.")


def confirm_cost(estimate: "Estimate | None", *, yes: bool) -> None:
    if estimate is None:
        return
    click.echo(str(estimate), err=True)
    if yes:
        return
    if not sys.stdin.isatty():
        raise EvalrepoError(
            "this costs money, and there is no terminal to ask on", fix="Confirm it with --yes."
        )
    if not click.confirm("Go on?", err=True):
        raise EvalrepoError("nothing was asked")
