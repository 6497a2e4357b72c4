"""What the steps of a pipeline need from a hosting site."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from evalrepo.ci.annotations import Annotation
from evalrepo.errors import EvalrepoError

RUNS_SEARCHED = 30


@dataclass(frozen=True, slots=True)
class Candidate:
    """A report that the host keeps, which may or may not be fit to be a baseline."""

    origin: str
    read: Callable[[], bytes]
    caveat: str | None = None


class Host(Protocol):
    comment_bytes: int

    @property
    def in_request(self) -> bool:
        """Whether this job runs for a pull or merge request."""

    @property
    def job_url(self) -> str | None: ...

    def reports(self, branch: str, name: str) -> Iterator[Candidate]:
        """Newest first, and only from the runs of this repository's own branch."""

    def log_lines(self, annotations: Sequence[Annotation]) -> list[str]: ...

    def keep_comment(self, marker: str, body: str) -> None:
        """Replace this identity's comment that starts with the marker, or else post one."""


def variable(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise EvalrepoError(f"{name} is not set", fix="Pass it to this step of the pipeline.")
