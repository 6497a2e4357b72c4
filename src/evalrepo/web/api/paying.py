"""Money is spent only for a request that says `yes`."""

from typing import Annotated

from pydantic import Field

from evalrepo.app.caller import Caller

Yes = Annotated[bool, Field(description="Make paid calls. Without it they are refused with an estimate.")]


class ApiCaller(Caller):
    how_to_approve = 'Confirm it with "yes": true.'
