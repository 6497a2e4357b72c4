"""The queue of proposed fixes. They are kept with the run that they came from, so `sync --runs` shares them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from evalrepo.authoring.proposal import propose
from evalrepo.diagnosis.causes import Cause
from evalrepo.diagnosis.patches import Patch
from evalrepo.errors import EvalrepoError, NotFound
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.editor import Set
from evalrepo.grading.gate import UNMEASURED
from evalrepo.names import PRODUCTION
from evalrepo.runs.plan import Options, Plan, plan_source
from evalrepo.runs.run import Run, Scope, new_id, now
from evalrepo.runs.source import Source, at_commit, environment_names, of_environment
from evalrepo.runs.store.codec import FORMAT, to_line
from evalrepo.runs.store.files import read_record
from evalrepo.runs.store.refs import Store
from evalrepo.versions import environments
from evalrepo.versions.commit import BranchEdit

_RECENT_RUNS = 200


@dataclass(frozen=True, slots=True)
class Trial:
    """What came of applying a fix."""

    environment: str
    commit: str
    run: str
    helped: tuple[str, ...]
    unhelped: tuple[str, ...]
    broke: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Fix:
    """With neither a patch nor a tolerance, it is advice for a person to carry out."""

    id: str
    run: str
    cause: Cause
    evidence: str
    advice: str
    questions: tuple[str, ...]
    patch: Patch | None = None
    tolerance: str | None = None  # a wider one, for its question
    weakens: bool = False
    by_model: bool = False
    status: str = "queued"  # or applied, or rejected
    trial: Trial | None = None
    at: str = ""
    format: int = FORMAT


def keep(store: Store, fix: Fix) -> Fix:
    """Each change of its status is one more file, and the newest counts."""
    fix = replace(fix, at=now())
    names = store.files_of(fix.run).names("fixes")
    name = new_id(names[-1] if names else None)
    store.attach(fix.run, {f"fixes/{name}.json": to_line(fix)}, f"Fix {fix.id} is {fix.status}")
    return fix


def fixes_of(store: Store, run_id: str) -> list[Fix]:
    files = store.files_of(run_id)
    read = (
        read_record(Fix, files, f"fixes/{name}", f"a fix of run {run_id}") for name in files.names("fixes")
    )
    return list({fix.id: fix for fix in read}.values())


def all_fixes(store: Store) -> Iterator[Fix]:
    for outline in islice(store.outlines(), _RECENT_RUNS):
        yield from fixes_of(store, outline.header.id)


def find_fix(store: Store, fix_id: str, run_id: str | None = None) -> Fix:
    known = fixes_of(store, run_id) if run_id else all_fixes(store)
    if fix := next((each for each in known if each.id == fix_id), None):
        return fix
    raise NotFound(f"there is no fix {fix_id!r}", fix="`evalrepo fixes list` shows them.")


def reject(store: Store, fix: Fix) -> Fix:
    return keep(store, replace(fix, status="rejected"))


def approve(store: Store, fix: Fix, env: str | None, execute: Callable[[Plan], Run]) -> tuple[Fix, Run]:
    """Commit it to an environment, run every question there, and say what it helped and what it broke."""
    repository, diagnosed = store.repository, store.load(fix.run)
    if fix.status != "queued":
        raise EvalrepoError(f"fix {fix.id} is {fix.status} already")
    if not (fix.patch or fix.tolerance):
        raise EvalrepoError(f"fix {fix.id} is advice, and has no change to apply", fix=fix.advice)
    if (name := env or f"fix-{fix.id}") == PRODUCTION:
        raise EvalrepoError("a fix is tried in an environment, and reaches production by a merge")
    exists, header = name in environment_names(repository), diagnosed.header
    if exists:
        start = of_environment(repository, name)
    elif tip := repository.find_branch(header.branch or "") or repository.head():
        start = at_commit(repository, tip, header.branch, header.environment)
    else:
        raise EvalrepoError("there are no commits yet", fix="Commit the agent's files first.")
    files = _files(fix, start)

    # The fix's own environment has no settings, so it is aimed at the agent that was diagnosed.
    own_settings = (
        header.environment not in (None, PRODUCTION, name)
        and header.environment in start.catalog.environment_folder.paths
    )
    if own_settings and not exists:
        path = start.catalog.environment_folder.paths[header.environment or ""]
        files[f"environments/{name}.yaml"] = start.catalog.files.read(path) or b""
    options = Options(Scope(), target=header.target)
    whole = (
        header.commit == start.commit
        and not (diagnosed.dirty or header.is_partial)
        and diagnosed.grading.status == "succeeded"
    )
    before = diagnosed if whole else execute(plan_source(start, options))
    if not exists:
        environments.create(repository, name, start.commit or "")
    commit = BranchEdit.open(repository, name).commit(
        files, f"Fix {fix.cause.replace('_', ' ')} ({fix.id})\n\n{fix.evidence}"
    )
    after = execute(
        plan_source(of_environment(repository, name), replace(options, baseline=before.as_baseline()))
    )
    if after.grading.gate.exit_code == UNMEASURED:
        raise EvalrepoError(
            f"fix {fix.id} is committed to {name}, but its run could not be measured: {after.grading.gate.reasons[0]}",
            fix=f"Go on with `evalrepo run --resume {after.header.id}`.",
        )

    passing = {result.case.name for result in after.results if result.verdict == "pass"}
    broke = tuple(
        f"{each.evaluation}/{each.id}" for each in (after.comparison.regressions if after.comparison else ())
    )
    helped = tuple(each for each in fix.questions if each.partition("@")[0] in passing)
    trial = Trial(
        name,
        commit or "",
        after.header.id,
        helped,
        tuple(each for each in fix.questions if each not in helped),
        broke,
    )
    return keep(store, replace(fix, status="applied", trial=trial)), after


def _files(fix: Fix, source: Source) -> dict[str, bytes]:
    if fix.patch:
        return {fix.patch.path: fix.patch.applied(source.catalog.files, source.settings())}
    return _widened(source.catalog, fix.questions[0].partition("@")[0], fix.tolerance)


def _widened(catalog: Catalog, name: str, tolerance: str | None) -> dict[str, bytes]:
    file = catalog.evaluation(name.partition("/")[0])
    if (place := next((place for place, case in enumerate(file.cases) if case.name == name), None)) is None:
        raise EvalrepoError(f"the fix no longer applies: {name} is gone")
    return propose(catalog, {file.id: [Set(("questions", place, "expect", "tolerance"), tolerance)]}).files
