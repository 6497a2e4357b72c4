"""Money is spent only for a request that says `yes`."""

from typing import Annotated

from pydantic import Field

from evalrepo.app.caller import Caller, CostNotApproved
from evalrepo.runs.cost import Estimate

Yes = Annotated[bool, Field(description="Make paid calls. Without it they are refused with an estimate.")]


class ApiCaller(Caller):
    how_to_approve = 'Confirm it with "yes": true.'


class Unconfirmed(CostNotApproved):
    def __init__(self, estimate: Estimate) -> None:
        super().__init__(estimate, ApiCaller.how_to_approve)


def confirm_cost(estimate: Estimate | None, *, yes: bool) -> None:
    if estimate and not yes:
        raise Unconfirmed(estimate)
