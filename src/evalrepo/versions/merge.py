"""`env merge`: run exactly the merged tree under production's gate, and only then move production."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from evalrepo.changes.diff import Change, diff_catalogs
from evalrepo.changes.merge import MergeConflict, merge_definition
from evalrepo.errors import Conflict, EvalrepoError, raise_errors
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.validation import validate
from evalrepo.git.branches import advance, is_ancestor, worktree_of
from evalrepo.git.checkout import arrived_in, edited_in
from evalrepo.git.commits import commit_tree, require_identity
from evalrepo.git.merging import changed_paths, merge_commits, tree_of
from evalrepo.git.remotes import choose_remote, fetch_branch, push_branch, request_link
from evalrepo.git.repository import Repository
from evalrepo.grading.gate import FAILED, PASSED, Review, listed
from evalrepo.names import FOLDERS, PRODUCTION, is_definition
from evalrepo.runs.gate_rules import rules_from_base
from evalrepo.runs.plan import Options, Plan, plan_source
from evalrepo.runs.run import Run
from evalrepo.runs.source import Source, at_commit, of_environment
from evalrepo.settings.variables import strings
from evalrepo.versions.commit import is_protected, with_trailers


@dataclass(frozen=True)
class Combined:
    tree: str | None
    conflicts: tuple[MergeConflict, ...]
    by_lines: bool


def combine(repository: Repository, ours: str, theirs: str) -> Combined:
    conflicts: list[MergeConflict] = []

    def resolve(
        path: str, base: bytes | None, our_data: bytes | None, their_data: bytes | None
    ) -> bytes | None:
        if our_data is None or their_data is None:
            conflicts.append(
                MergeConflict(
                    path, None, None, "one side deleted or moved the file, and the other changed it"
                )
            )
            return None
        merged = merge_definition(base, our_data, their_data, path)
        conflicts.extend(merged.conflicts)
        return merged.data

    merged = merge_commits(repository, ours, theirs, is_definition, resolve)
    conflicts += [
        MergeConflict(path, None, None, "both sides changed it, in ways that git cannot join")
        for path in merged.conflicts
    ]
    return Combined(merged.tree, tuple(conflicts), merged.by_lines)


Outcome = Literal[
    "merged", "pushed", "would_merge", "up_to_date", "conflicts", "weakened", "gate_failed", "ungated"
]


@dataclass(frozen=True)
class MergeResult:
    environment: str
    outcome: Outcome
    conflicts: tuple[MergeConflict, ...] = ()
    changes: tuple[Change, ...] = ()
    other_files: tuple[str, ...] = ()  # changed files that are no definitions, such as the agent's
    review: Review | None = None
    agent: str | None = None  # whose settings the run used
    run: Run | None = None
    commit: str | None = None
    link: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def exit_code(self) -> int:
        if self.run:
            return self.run.grading.gate.exit_code
        return FAILED if self.outcome in ("conflicts", "weakened") else PASSED


def merge_environment(
    repository: Repository,
    name: str,
    *,
    accept: str | None,
    dry_run: bool,
    execute: Callable[[Plan], Run] | None,
    seen: str | None = None,
) -> MergeResult:
    """With no `execute`, it stops before the gate. `seen` is the environment's commit that a person reviewed."""
    if name == PRODUCTION:
        raise EvalrepoError(
            "production cannot be merged into itself", fix="Name an environment from `evalrepo env list`."
        )
    head, base = of_environment(repository, name), of_environment(repository, PRODUCTION)
    if seen not in (None, head.commit):
        raise Conflict(f"{name} has changed since you looked", fix="Review its changes again.")
    remote = (
        choose_remote(repository)
        if is_protected(repository) and (repository.remotes() or not dry_run)
        else None
    )
    if remote and (fetched := fetch_branch(repository, remote, base.branch or "")):
        base = at_commit(repository, fetched, base.branch, PRODUCTION)  # what the request will be merged into
    ours, theirs = base.commit or "", head.commit or ""
    done = MergeResult(name, "up_to_date", notes=tuple(_notes(head, base)))
    if is_ancestor(repository, theirs, ours):
        return done
    combined = combine(repository, ours, theirs)
    if combined.tree is None:
        return replace(done, outcome="conflicts", conflicts=combined.conflicts)

    subject = f"Merge environment {name} into production"
    draft = repository.draft_commit(combined.tree, [ours, theirs], subject)  # for the run to name
    merged = Source(repository, Catalog(repository.files(draft, "merged:")), draft, head.branch, name)
    raise_errors(validate(merged.catalog).problems)
    changes = diff_catalogs(base.catalog, merged.catalog)
    rules = rules_from_base(base, changes, theirs, accept)
    definitions = tuple(f"{repository.prefix}{folder}/" for folder in FOLDERS)
    others = sorted(
        path for path in changed_paths(repository, ours, draft) if not path.startswith(definitions)
    )
    done = replace(
        done, changes=tuple(changes), other_files=tuple(others), review=rules.review, agent=_agent_of(merged)
    )
    if execute is None:
        return replace(done, outcome="ungated")
    if not dry_run:
        if rules.review and rules.review.refused:
            return replace(done, outcome="weakened")  # no answer could change that, so none is paid for
        _check_movable(head if remote else base, draft)

    run = execute(plan_source(merged, Options(rules=rules)))
    if dry_run or not run.grading.gate.passed:
        return replace(done, outcome="would_merge" if run.grading.gate.passed else "gate_failed", run=run)
    trailer = f"Evalrepo-Run: {run.header.id}"
    if remote is None:
        score = run.grading.summary.official
        message = f"{subject}\n\n{score.passed} of {score.total} official questions passed on {done.agent}."
        commit = _land(base, combined.tree, [ours, theirs], with_trailers(message, accept, trailer))
        return replace(done, outcome="merged", run=run, commit=commit)

    commit = theirs
    if not combined.by_lines:  # the host merges by lines, so it must be handed the finished merge
        message = with_trailers(f"Merge production into environment {name}", accept, trailer)
        commit = _land(head, combined.tree, [theirs, ours], message)
    elif accept:
        message = with_trailers(f"Accept the changed expectations of {name}", accept, trailer)
        commit = _land(head, tree_of(repository, theirs), [theirs], message)
    branch = head.branch or ""
    if repository.find_branch(branch) != commit:
        raise EvalrepoError(
            f"{name} gained other commits while the gate ran, so it was not pushed", fix="Repeat the command."
        )
    if repository.ref(f"refs/heads/{branch}"):
        push_branch(repository, remote, branch)
    link = request_link(repository, remote, branch, base.branch or "")
    return replace(done, outcome="pushed", run=run, commit=commit, link=link)


def _check_movable(source: Source, merged: str) -> None:
    """Find now what would otherwise stop the merge after the whole run."""
    require_identity(source.repository)
    if worktree := worktree_of(source.repository, source.branch or ""):
        worktree.refuse_if_busy()
        touched = changed_paths(source.repository, source.commit or "", merged)
        edited = touched.intersection(edited_in(worktree.folder, ["."], untracked=False))
        if overlap := sorted(edited - arrived_in(worktree.folder, worktree.git_dir, edited, merged)):
            fix = "Commit or stash them, then repeat the command."
            raise EvalrepoError(
                f"the merge would overwrite uncommitted edits in {worktree.folder / overlap[0]}", fix=fix
            )


def _land(source: Source, tree: str, parents: list[str], message: str) -> str:
    repository, branch = source.repository, source.branch or ""
    commit = commit_tree(repository, tree, parents, message)
    advance(repository, branch, commit, old=source.commit if repository.ref(f"refs/heads/{branch}") else None)
    return commit


def _agent_of(merged: Source) -> str:
    settings = merged.settings()
    own = settings.place_of("agent").path.removeprefix(merged.catalog.files.label)
    agent = settings.secrets.for_storing(settings.tree.get("agent") or {})
    address = next(
        (agent[key] for key in ("url", "function", "command", "path", "model") if key in agent), ""
    )
    address = " ".join(address) if isinstance(address, list) else address
    warehouse = settings.place_of("warehouse").path.removeprefix(merged.catalog.files.label)
    read_on = f" and the warehouse from {warehouse}" if "warehouse" in settings.tree else ""
    return f"the {agent.get('kind', 'http')} agent {address} from {own}{read_on}"


def _notes(head: Source, base: Source) -> Iterator[str]:
    repository = head.repository
    worktree = worktree_of(repository, head.branch or "")
    if worktree and (edited := edited_in(worktree.folder / repository.prefix, ["."], untracked=False)):
        yield f"Uncommitted edits in {head.environment} are no part of this merge: {listed(edited)}"
    named = [text for _, text in strings(head.catalog.check_settings(head.environment)[0].tree)]
    untracked = repository.git("ls-files", "-z", "--others", "--exclude-standard").records
    if used := [
        path
        for path in untracked
        if any(path in text for text in named) and head.catalog.files.read(path) is None
    ]:
        yield f"The settings name files that are not in git, so other clones will lack them: {listed(used)}"
    if not all(
        is_ancestor(repository, tip, base.commit or "")
        for tip in repository.branch_tips(base.branch or "")[1:]
    ):
        yield "The remote's production has commits that this clone's lacks. `evalrepo sync` brings them."
