"""Each write is one commit on an environment's branch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import Field

from evalrepo.changes.change import Change
from evalrepo.errors import problem_data
from evalrepo.evaluations.catalog import Catalog
from evalrepo.versions.shared_edit import Committed, Contents, commit_change
from evalrepo.web.api.parameters import Name, Words
from evalrepo.web.api.replies import AtCommit, ShownProblem
from evalrepo.web.workspace import Here


class Saved(AtCommit):
    changed: bool = Field(description="False where no commit was needed or asked for.")
    changes: list[Change]
    warnings: list[ShownProblem]


@dataclass(frozen=True)
class Committer:
    workspace: Here
    base: Annotated[
        str | None,
        Query(
            pattern="^[0-9a-f]{7,40}$",
            description="The commit that was read. Newer changes are merged with this one, or it is refused.",
        ),
    ] = None
    message: Annotated[Words | None, Query(description="The commit's message.")] = None
    new_env: Annotated[
        Name | None, Query(description="Make this environment from the other, and commit there.")
    ] = None

    def commit(self, env: str, change: Callable[[Catalog], Contents]) -> Committed:
        with self.workspace.destination(env, self.new_env) as destination:
            return commit_change(
                self.workspace.repository, destination, change, base=self.base, message=self.message
            )


Saving = Annotated[Committer, Depends()]


def saved_data(done: Committed) -> dict[str, Any]:
    return vars(done) | {"warnings": [*map(problem_data, done.warnings)]}
