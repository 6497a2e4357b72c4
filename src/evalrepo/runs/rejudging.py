"""For a regrade: keep the stored judgments, and ask the judge only about what is new."""

import threading
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from evalrepo.definitions.case import Case, Key
from evalrepo.grading.evidence import Attempt, JudgeIdentity
from evalrepo.grading.judged import unjudged
from evalrepo.runs.cost import Budget, Confirm, estimate
from evalrepo.runs.judging import Judging, identity_of, judge_for
from evalrepo.runs.run import Run
from evalrepo.runs.setup import Setup
from evalrepo.runs.source import Source
from evalrepo.runs.store import Store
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
