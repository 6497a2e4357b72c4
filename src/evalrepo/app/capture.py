"""`capture`: freeze what retrieval gives today as the realistic contexts, and make the new scores a baseline."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.editor import Set, edit
from evalrepo.evaluations.expect import Expect
from evalrepo.git.repository import Repository
from evalrepo.runs.cost import Confirm
from evalrepo.runs.execute import collect_unstored
from evalrepo.runs.plan import Options, Plan, estimate_of, plan_cases, plan_source
from evalrepo.runs.run import Run, Scope
from evalrepo.runs.selection import select_cases, select_files
from evalrepo.runs.source import at_commit
from evalrepo.runs.store.baselines import pin
from evalrepo.runs.store.refs import Store
from evalrepo.versions.commit import BranchEdit, with_trailers


@dataclass(frozen=True)
class Captured:
    questions: int
    commit: str | None  # None where the contexts were up to date
    before: Run | None  # None where there were no contexts yet
    after: Run
    baseline: str | None  # the name under which `after` is pinned; None where it has errors


def capture(
    repository: Repository,
    scope: Scope,
    top: int,
    env: str | None,
    accept: str | None,
    execute: Callable[[Plan], Run],
    confirm: Confirm,
) -> Captured:
    branch = BranchEdit.open(repository, env)
    source = branch.source
    files = select_files(source.catalog, scope)
    cases = [case for case in select_cases(files, scope) if _answers_from_documents(case.expect)]
    if not cases:
        raise EvalrepoError("nothing was selected: no question checks an answer from documents")
    plan = plan_cases(
        source,
        [case.model_copy(update={"layer": "retrieval"}) for case in cases],
        Options(scope, repeat=1),
        "saved",
    )
    confirm(estimate_of(plan))
    collect_unstored(plan)
    places = {case.key: place for file in files for place, case in enumerate(file.cases)}
    edits = defaultdict(list)
    for case, asked in zip(cases, plan.state.cases, strict=True):
        attempt = plan.state.attempt(asked, 1)
        chunks = attempt.exchanges[0].response.chunks if attempt and attempt.exchanges else None
        if chunks is None or not all(chunk.text for chunk in chunks[:top]):
            cause = (attempt and attempt.error) or "the agent supplied no `chunks` with their text"
            raise EvalrepoError(f"nothing was captured, since {case.name} failed: {cause}")
        passages: list[Any] = [
            {key: value for key in ("id", "document", "text") if (value := getattr(each, key))}
            for each in chunks[:top]
        ]
        held = case.question.contexts.realistic if case.question.contexts else None
        if held is None or [each.model_dump(exclude_none=True) for each in held] != passages:
            edits[case.path or ""].append(
                Set(("questions", places[case.key], "contexts", "realistic"), passages)
            )

    generation = Options(replace(scope, layer="generation"))
    had_contexts = any(case.question.contexts for case in cases)
    before = execute(plan_source(source, generation)) if had_contexts and edits else None
    changed = {path: edit(source.catalog.files.read(path) or b"", path, some) for path, some in edits.items()}
    made = (
        branch.commit(changed, with_trailers("Capture the realistic contexts", accept)) if changed else None
    )
    source = at_commit(repository, made or branch.tip, branch.branch, source.environment)
    comparable = before.as_baseline() if before and before.grading.status == "succeeded" else None
    after = execute(plan_source(source, replace(generation, baseline=comparable)))
    name = (
        f"{source.environment or source.branch}.generation" if after.grading.status == "succeeded" else None
    )
    if name:
        pin(Store(repository), name, after.header.id, after.grading.occasion.id)
    return Captured(sum(map(len, edits.values())), made, before, after, name)


def _answers_from_documents(expect: Expect) -> bool:
    return (
        bool(expect.chunks or expect.cites or expect.grounded)
        and expect.in_layer("generation").checks_something
    )
