"""The public Python API. Names and fields may be added here, and none changed or removed."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import click

from evalrepo.app.project import Project
from evalrepo.app.run import RunRequest, plan_run
from evalrepo.errors import EvalrepoError
from evalrepo.grading import results
from evalrepo.reports.terminal import summary
from evalrepo.runs.execute import execute
from evalrepo.runs.plan import estimate_of
from evalrepo.runs.run import Run


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """One question's outcome. The fields are those of the JSON report."""

    evaluation: str
    id: str
    question: str
    question_status: str
    verdict: Literal["pass", "fail"] | None  # None where it could not be measured
    failure: str | None
    error: str | None
    expected: str | None
    observed: str | None

    def __bool__(self) -> bool:
        """So that `assert all(report.results)` cannot pass by accident."""
        return self.verdict == "pass"


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """A stored run, and what its gate said."""

    run_id: str
    passed: bool
    exit_code: int
    reasons: tuple[str, ...]
    results: tuple[Result, ...] = field(repr=False)
    text: str = field(repr=False)  # for people, so its wording may change

    def __bool__(self) -> bool:
        """So that `assert evalrepo.run()` cannot pass by accident."""
        return self.passed


def run(
    *evaluations: str,
    root: str | os.PathLike[str] = ".",
    tags: Iterable[str] | None = None,
    questions: Iterable[str] | None = None,
    env: str | None = None,
    target: str | None = None,
    baseline: str | os.PathLike[str] | None = None,
    allow_cost: bool = False,
) -> Report:
    """Ask the agent, grade its answers and store the run, as `evalrepo run` does.

    Wrong answers and outages are in the report. Where no run can start, it raises EvalrepoError.
    """
    if not all(isinstance(each, str) for each in evaluations):
        raise TypeError("give each evaluation's id as an argument of its own, as in run(*ids)")
    folder = Path(root)
    if not folder.is_dir():
        raise EvalrepoError(f"`root` names {str(root)!r}, which is not a folder")
    for name, value in (("env", env), ("target", target), ("baseline", baseline)):
        if value is not None and not str(value).strip():  # an unset variable must not pass for None
            raise EvalrepoError(f"`{name}` is empty")
    request = RunRequest(
        evaluations=evaluations,
        tags=_words("tags", tags),
        questions=_words("questions", questions),
        env=env,
        target=target,
        baseline=None if baseline is None else os.fspath(baseline),
    )
    plan = plan_run(Project(folder), request)
    for problem in plan.warnings:
        warnings.warn(str(problem), stacklevel=2)
    if not allow_cost and (estimate := estimate_of(plan)):
        raise EvalrepoError("this costs money", fix=f"{estimate} Confirm it with allow_cost=True.")
    done = execute(plan)
    # With no time limit, only Ctrl-C ends a run without a reason. The run is stored; now let it stop the caller.
    if done.grading.status == "interrupted" and not done.grading.occasion.stopped:
        raise KeyboardInterrupt
    return _report(done)


def _words(name: str, given: Iterable[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    if not (words := (given,) if isinstance(given, str) else tuple(given)):
        raise EvalrepoError(f"`{name}` is empty", fix="Leave it out to ask every question.")
    return words


def _report(done: Run) -> Report:
    gate = done.grading.gate
    return Report(
        run_id=done.header.id,
        passed=gate.passed,
        exit_code=gate.exit_code,
        reasons=gate.reasons,
        results=tuple(map(_result, done.results)),
        text=click.unstyle("\n".join(summary(done))),
    )


def _result(result: results.Result) -> Result:
    question, outcome = result.case.question, result.grade.outcome
    return Result(
        evaluation=result.case.evaluation,
        id=question.id,
        question=question.question,
        question_status=question.status,
        verdict=outcome.verdict,
        failure=outcome.failure,
        error=outcome.error,
        expected=result.grade.expected,
        observed=result.observed,
    )
