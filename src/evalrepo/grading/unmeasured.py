"""Wrong is not unmeasured: a check that lacks its evidence gives neither verdict."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Unmeasured:
    error: str
    status: Literal["error", "timeout"] = "error"


def unsupplied(what: str, needed_for: str) -> Unmeasured:
    return Unmeasured(f"the agent supplied no {what}, so {needed_for} cannot be checked")
