"""`run ID@VERSION`: that version's questions, put to today's agent."""

from dataclasses import replace

from evalrepo.errors import EvalrepoError
from evalrepo.git.repository import Repository
from evalrepo.runs.plan import Options, Plan, plan_cases
from evalrepo.runs.selection import select_cases
from evalrepo.runs.source import source_for
from evalrepo.versions.history import resolve_version


def plan_pinned(repository: Repository, options: Options) -> Plan:
    today = source_for(repository, options.env)
    files, names = {}, {}
    for word in dict.fromkeys(options.scope.evaluations):
        evaluation_id, pinned, version = word.partition("@")
        if evaluation_id in files:
            raise EvalrepoError(
                f"one run cannot hold two versions of {evaluation_id}", fix="Make a run for each."
            )
        old = resolve_version(repository, evaluation_id, version, today.commit) if pinned else None
        files[evaluation_id] = (old.catalog(repository) if old else today.catalog).evaluation(evaluation_id)
        # Version numbers differ between branches, so the run keeps the commit.
        names[evaluation_id] = f"{evaluation_id}@{old.commit}" if old else evaluation_id
    scope = replace(options.scope, evaluations=tuple(names.values()))
    return plan_cases(
        today, select_cases(list(files.values()), scope), replace(options, scope=scope), "frozen"
    )
