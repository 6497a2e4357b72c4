"""Plan a run of suites, which is `submitted`: it keeps its questions and results."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from evalrepo.errors import Location, Problem, raise_errors
from evalrepo.evaluations.case import Case, Key
from evalrepo.evaluations.catalog import EvaluationFile
from evalrepo.evaluations.evaluation import Evaluation
from evalrepo.files import read_file
from evalrepo.formats.suite import SuiteFile, check_suite_at, read_suite
from evalrepo.git.repository import Repository
from evalrepo.runs.gate_rules import find_base, rules_against
from evalrepo.runs.plan import Options, Plan, plan_cases
from evalrepo.runs.run import Run
from evalrepo.runs.selection import select_cases
from evalrepo.runs.source import source_for

_PASS_RATE = Decimal(100)


def load_suites(root: Path, files: Mapping[str, Path]) -> list[SuiteFile]:
    """`files` are keyed by the names that messages give them."""
    suites: dict[str, SuiteFile] = {}
    problems: list[Problem] = []
    for file, shown in {file.resolve(): shown for shown, file in files.items()}.items():
        read, found = check_suite_at(file, shown, Path(os.path.relpath(file, root)).as_posix())
        problems += found
        if read and suites.setdefault(read.suite.id, read) is not read:
            message = f"another of these suites also has the id {read.suite.id!r}"
            problems.append(Problem(message, Location(shown), "Give each its own `name` or `evaluation_id`."))
    raise_errors(problems)
    return list(suites.values())


def plan_suites(repository: Repository, suites: Sequence[SuiteFile], options: Options) -> Plan:
    if options.min_pass_rate is None:
        options = replace(options, min_pass_rate=_PASS_RATE)
    warnings = tuple(warning for suite in suites for warning in suite.warnings)
    files = [EvaluationFile(each.suite.id, "", Evaluation(questions=()), each.cases, ()) for each in suites]
    cases = select_cases(files, options.scope)
    source = source_for(repository, options.env)
    if options.base:
        rules = rules_against(find_base(repository, options.base), source, [each.cases for each in suites])
        options = replace(
            options,
            base=None,
            rules=replace(rules, min_pass_rate=options.min_pass_rate or Decimal(0), from_flag=True),
        )
    return plan_cases(source, cases, options, "submitted", warnings)


def todays_suite_cases(root: Path, run: Run) -> dict[Key, Case]:
    """From each suite's file, or as the run has them where that is gone."""
    cases = {result.case.key: result.case for result in run.results}
    for path in {case.path for case in cases.values()}:
        if path and (root / path).is_file():
            today = read_suite(read_file(root / path, path), path, path).cases
            cases = {key: case for key, case in cases.items() if case.path != path}
            cases |= {case.key: case for case in today}
    return cases
