"""Money is spent only for a request that says `yes`."""

from typing import Annotated

from pydantic import Field

from evalrepo.errors import EvalrepoError
from evalrepo.runs.cost import Estimate

Yes = Annotated[bool, Field(description="Make paid calls. Without it they are refused with an estimate.")]


class Unconfirmed(EvalrepoError):
    def __init__(self, estimate: Estimate) -> None:
        super().__init__("this costs money", fix=f'{estimate} Confirm it with "yes": true.')
        self.estimate = estimate


def confirm_cost(estimate: Estimate | None, *, yes: bool) -> None:
    if estimate and not yes:
        raise Unconfirmed(estimate)
