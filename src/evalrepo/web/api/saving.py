"""Each write is one commit on an environment's branch."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import Field

from evalrepo.app.editing import Applied, Destination
from evalrepo.changes.change import Change
from evalrepo.errors import problem_data
from evalrepo.web.api.conventions import AtCommit, Name, ShownProblem, Words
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

    def to(self, env: str, *, dry_run: bool = False) -> Destination:
        return Destination(env, self.base, self.message, self.new_env, dry_run=dry_run)


Saving = Annotated[Committer, Depends()]


def saved_data(done: Applied) -> dict[str, Any]:
    return {
        "environment": done.environment,
        "commit": done.commit,
        "changed": done.changed,
        "changes": done.changes,
        "warnings": [*map(problem_data, done.warnings)],
    }
