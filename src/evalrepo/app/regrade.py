"""Grade a run's stored answers against today's definitions. The agent is never called."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from decimal import Decimal

from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import Case, Key, in_layers
from evalrepo.evaluations.evaluation import RUNNABLE
from evalrepo.git.repository import Repository
from evalrepo.grading.checks.judged import unjudged
from evalrepo.grading.evidence import Attempt, JudgeIdentity, Reference
from evalrepo.grading.gate import Rules
from evalrepo.grading.grade import grade
from evalrepo.grading.overrides import with_overrides
from evalrepo.grading.results import KEPT_MARKS, Result
from evalrepo.runs.cost import Budget, Confirm, estimate
from evalrepo.runs.gate_rules import rules_for, with_rate
from evalrepo.runs.judging import Judging, identity_of, judge_for
from evalrepo.runs.queries import open_queries
from evalrepo.runs.run import GradingInfo, Header, Run, new_id, now
from evalrepo.runs.score import regraded
from evalrepo.runs.source import Setup, Source, at_commit, of_environment, working_tree
from evalrepo.runs.store.journal import open_store
from evalrepo.runs.store.refs import Store
from evalrepo.runs.workers import work_through


def rejudged(
    source: Source, run: Run, cases: Mapping[Key, Case], confirm: Confirm
) -> tuple[dict[Key, list[Attempt]], JudgeIdentity | None]:
    attempts = {result.case.key: list(result.attempts) for result in run.results}
    identity = run.grading.occasion.judge

    def lacking() -> list[tuple[Case, int]]:
        return [
            (case, place)
            for key, case in cases.items()
            for place, attempt in enumerate(attempts[key])
            if attempt.status == "ok" and unjudged(case, attempt)
        ]

    if not lacking():
        return attempts, identity
    settings = Setup.of(source, run.header.target).settings
    if (judge := judge_for(settings, [case for case, _ in lacking()])) is None:
        return attempts, identity
    if identity not in (None, identity_of(judge)):  # one grading never mixes two judges
        attempts |= {key: [replace(each, judgments=()) for each in attempts[key]] for key in cases}
    work, stop = lacking(), threading.Event()
    confirm(estimate(Store(source.repository), [], [judge.prices] * len(work)))
    limits = settings.read("budget", "concurrency")
    budget = Budget(limits.budget)

    with settings.secrets.guarding(), closing(Judging(judge, settings, budget, stop)) as judging:

        def ask(item: tuple[Case, int]) -> None:
            case, place = item
            with budget.turn() as allowed:
                attempt = attempts[case.key][place]
                attempts[case.key][place] = (
                    judging.judged(case, attempt)
                    if allowed
                    else replace(attempt, judge_asked=True, judge_error=budget.reason)
                )

        work_through(work, ask, limits.concurrency, stop)
    return attempts, identity_of(judge)


@dataclass(frozen=True)
class Regrading:
    before: Run
    after: Run


def regrade(
    repository: Repository,
    name: str,
    *,
    env: str | None = None,
    refresh: bool = False,
    dry_run: bool = False,
    min_pass_rate: Decimal | None = None,
    confirm: Confirm = lambda _: None,
) -> Regrading:
    store = open_store(repository)
    run = store.load(store.resolve(name))
    header, previous = run.header, run.grading
    if run.kind != "saved" and not dry_run:
        kept = "is pinned to its version" if run.kind == "frozen" else "keeps its questions and results"
        fix = "Preview with `regrade --dry-run`, or make a new run."
        raise EvalrepoError(f"run {header.id} is {run.kind}: it {kept}", fix=fix)

    source = of_environment(repository, env) if env else own_source(repository, header)
    today = _todays_cases(source, run)
    regradable = {
        result.case.key: case
        for result in run.results
        if (case := today.get(result.case.key))
        and case.asks_the_same_as(result.case)
        and case.expect.checks_something
    }
    references = read_references(
        source, header.target, regradable.values(), {} if refresh else store.references(header.id)
    )
    attempts, judge = rejudged(source, run, regradable, confirm)
    results = [
        grade(case, references.get(case.query_key or ""), attempts[case.key], header.repeat)
        if (case := regradable.get(result.case.key))
        else _kept(result, today.get(result.case.key))
        for result in run.results
    ]
    if overrides := store.overrides(header.id):
        results = [with_overrides(result, overrides) for result in results]
    if not any(result.case.question.status in RUNNABLE for result in results):
        raise EvalrepoError("nothing was selected: all of this run's questions are now pending or rejected")

    settings = source.settings()
    rules = _rules(source, previous.occasion.rules, min_pass_rate)
    by, dirty = repository.identity()[0], source.is_dirty(settings)
    occasion = GradingInfo(
        new_id(previous.occasion.id),
        "regrade",
        now(),
        by,
        source.commit,
        dirty,
        rules,
        previous.occasion.mixed,
        source.branch,
        previous.occasion.expect_commit,
    )
    occasion = replace(
        occasion, fingerprint=previous.occasion.fingerprint, judge=judge, stopped=previous.occasion.stopped
    )
    after = regraded(run, occasion, results)
    return Regrading(run, after if dry_run else store.add(after, onto=previous.occasion.id))


def _rules(source: Source, before: Rules, min_pass_rate: Decimal | None) -> Rules:
    """Today's gate; or, for a run against a base, the base's, with today's files reviewed afresh."""
    if min_pass_rate is None and before.from_flag:
        min_pass_rate = before.min_pass_rate
    if before.review is None:
        return rules_for(source.settings(), min_pass_rate)
    from evalrepo.runs.gate_rules import find_base, rules_against

    base = replace(find_base(source.repository, before.review.base), environment=before.review.environment)
    return with_rate(rules_against(base, source), min_pass_rate)


def own_source(repository: Repository, header: Header) -> Source:
    here = working_tree(repository)
    if header.kind == "submitted" or header.branch is None or here.branch == header.branch:
        return here
    if tip := repository.find_branch(header.branch):
        return at_commit(repository, tip, header.branch, header.environment)
    fix = "Name the definitions to use with --env, such as `--env production`."
    raise EvalrepoError(f"run {header.id} was made on {header.branch}, and that branch is gone", fix=fix)


def _todays_cases(source: Source, run: Run) -> dict[Key, Case]:
    if run.kind == "submitted":
        from evalrepo.runs.suites import todays_suite_cases

        return todays_suite_cases(source.repository.root, run)
    ids = {result.case.evaluation for result in run.results} & source.catalog.evaluation_folder.paths.keys()
    cases = (case for file in source.catalog.evaluations(sorted(ids)) for case in file.cases)
    return {case.key: case for case in in_layers(cases, {result.case.layer for result in run.results})}


def read_references(
    source: Source, target: str | None, cases: Iterable[Case], references: dict[str, Reference]
) -> dict[str, Reference]:
    wanted = {key: case for case in cases if (key := case.query_key) and key not in references}
    if wanted:
        setup = Setup.of(source, target)
        with open_queries(setup.source, setup.settings) as queries:
            queries.prepare(wanted.values())
            read: list[Reference] = []
            queries.read_all(wanted, read.append, late=lambda _: True, stop=threading.Event())
        references |= {each.key: each for each in read}
    return references


def _kept(result: Result, today: Case | None) -> Result:
    """The stored answer is to another question than today's, so its grade stands."""
    marks = [mark for mark in result.grade.marks if mark not in KEPT_MARKS]
    case = result.case
    if today and today.question.status not in RUNNABLE:
        case = case.model_copy(
            update={"question": case.question.model_copy(update={"status": today.question.status})}
        )
    marks.append("question_changed" if today else "question_removed")
    return replace(result, case=case, grade=replace(result.grade, marks=tuple(marks)))
