"""The one error type: where, why, and the way out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Location(NamedTuple):
    """A place in a user's file. Lines and columns count from 1."""

    path: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part is not None)


class Problem(NamedTuple):
    message: str
    where: Location | None = None
    fix: str | None = None
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        return f"{place}{self.message}" + (f". {self.fix}" if self.fix else "")


class EvalrepoError(Exception):
    """Something the user can put right. `problems` lists the parts when there are several."""

    def __init__(
        self,
        message: str,
        *,
        where: Location | None = None,
        fix: str | None = None,
        problems: Sequence[Problem] = (),
    ) -> None:
        self.problem = Problem(message, where, fix)
        self.problems = tuple(problems)
        super().__init__("\n".join(str(problem) for problem in (self.problem, *problems)))
