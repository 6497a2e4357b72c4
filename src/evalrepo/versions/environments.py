"""An environment is a branch: how one is created, where it stands, and what came of merging it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from evalrepo.errors import Conflict, EvalrepoError
from evalrepo.git.branches import is_branch_name
from evalrepo.git.repository import Repository
from evalrepo.grading.gate import FAILED, PASSED, Review
from evalrepo.names import PRODUCTION
from evalrepo.runs.source import branch_of, environment_names, of_environment

if TYPE_CHECKING:
    from evalrepo.changes.change import Change
    from evalrepo.changes.merge import MergeConflict
    from evalrepo.runs.run import Outline, Run


def create(repository: Repository, name: str, start: str = PRODUCTION) -> str:
    """Create an environment at `start`, which is an environment or any commit, and return that commit."""
    branch = branch_of(repository, name)
    if not is_branch_name(repository, branch):
        raise EvalrepoError(
            f"git allows no branch named {branch}", fix="Avoid `..`, and `.` or `.lock` at the end."
        )
    names = environment_names(repository)
    if taken := next((each for each in names if each.casefold() == name.casefold()), None):
        raise Conflict(
            f"the environment {taken} exists already", fix=f"Go there with `evalrepo env switch {taken}`."
        )
    commit = (
        (None if start in names else repository.commit_of(start))
        or of_environment(repository, start).commit
        or ""
    )
    if not repository.move_ref(f"refs/heads/{branch}", commit, old=None):
        raise Conflict(f"the environment {name} exists already")
    return commit


@dataclass(frozen=True)
class Standing:
    """An environment as `env list` shows it. `ahead` and `behind` count commits, against production."""

    name: str
    branch: str
    commit: str | None
    current: bool
    local: bool
    ahead: int | None
    behind: int | None
    last_run: "Outline | None"


Outcome = Literal[
    "merged", "pushed", "would_merge", "up_to_date", "conflicts", "weakened", "gate_failed", "not_run"
]


@dataclass(frozen=True)
class MergeResult:
    environment: str
    outcome: Outcome
    conflicts: tuple["MergeConflict", ...] = ()
    changes: tuple["Change", ...] = ()
    other_files: tuple[str, ...] = ()  # changed files that are no definitions, such as the agent's
    review: Review | None = None
    agent: str | None = None  # whose settings the run used
    run: "Run | None" = None
    commit: str | None = None
    link: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        if self.run:
            return self.run.grading.gate.exit_code
        return FAILED if self.outcome in ("conflicts", "weakened") else PASSED
