"""Ask before money is spent."""

from typing import TYPE_CHECKING

from evalrepo.app.caller import approve_cost
from evalrepo.cli.invocation import yes_option as yes_option
from evalrepo.cli.terminal import TerminalCaller

if TYPE_CHECKING:
    from evalrepo.runs.cost import Estimate


def confirm_cost(estimate: "Estimate | None", *, yes: bool) -> None:
    approve_cost(TerminalCaller(allow_cost=yes), estimate)
