"""Plan the rest of a run: its own questions, and only those with no answer or an error."""

from dataclasses import replace

from evalrepo.errors import EvalrepoError
from evalrepo.git.repository import Repository
from evalrepo.grading.results import KEPT_MARKS
from evalrepo.runs.compare import check_comparable
from evalrepo.runs.gate_rules import with_rate
from evalrepo.runs.plan import Options, Plan, complete, unanswered
from evalrepo.runs.run import Header, new_id, now
from evalrepo.runs.source import Setup, Source, at_commit, working_tree
from evalrepo.runs.state import RunState
from evalrepo.runs.store.journal import Journal, open_store


def plan_resume(repository: Repository, name: str, options: Options) -> Plan:
    store = open_store(repository)
    run = store.load(store.resolve(name))
    header, before = run.header, run.grading.occasion
    with Journal(repository, header.id).held():
        pass  # refuses a run that is still going on
    source = _source(repository, header)
    setup = Setup.of(source, header.target)
    mixed = before.mixed or source.commit != header.commit or source.is_dirty(setup.settings)
    rules, baseline = with_rate(before.rules, options.min_pass_rate), options.baseline or run.baseline
    occasion = replace(
        before,
        id=new_id(before.id),
        reason="resume",
        at=now(),
        by=repository.identity()[0],
        rules=rules,
        mixed=mixed,
        stopped=None,
        expect_commit=options.expect_commit or before.expect_commit,
    )
    state = RunState(header, occasion, [result.case for result in run.results], baseline)
    if options.baseline:
        check_comparable(options.baseline, header, state.cases)
    for result in run.results:
        for attempt in result.attempts:
            state.add(attempt)
        if result.reference:
            state.add(result.reference)
        state.marks[result.case.key] = tuple(mark for mark in result.grade.marks if mark in KEPT_MARKS)
        state.overrides += result.grade.overrides
    plan = complete(state, setup, options)
    nothing_new = (
        not unanswered(state)
        and run.grading.status != "interrupted"
        and (rules, baseline, occasion.expect_commit) == (before.rules, run.baseline, before.expect_commit)
    )
    return replace(plan, finished=run) if nothing_new else plan


def _source(repository: Repository, header: Header) -> Source:
    """The working tree while it is on the run's branch, so that a corrected setting takes effect."""
    here = working_tree(repository)
    if header.working_tree and here.branch == header.branch:
        return here
    if header.commit and repository.commit_of(header.commit) and not header.dirty:
        return at_commit(repository, header.commit, header.branch, header.environment)
    raise EvalrepoError(
        f"run {header.id} used files that are not here",
        fix=f"Check out {header.branch or header.commit}, or start a new run.",
    )
