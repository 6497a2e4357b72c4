"""Find the commit at which a question began to fail, without touching the checkout."""

from dataclasses import dataclass

from evalrepo.app.caller import Caller, approve_cost
from evalrepo.app.project import Project
from evalrepo.diagnosis.bisect import Bisection, Probe, Prober, search
from evalrepo.errors import EvalrepoError
from evalrepo.git.branches import is_ancestor
from evalrepo.git.history import ancestry_path, describe
from evalrepo.git.repository import Repository
from evalrepo.reports.text import one_line

_LOCAL_KINDS = ("command", "python", "recorded")


@dataclass(frozen=True)
class BisectRequest:
    question: str  # ID/QUESTION
    good: str
    bad: str = "HEAD"
    repeat: int | None = None


def bisect_question(project: Project, request: BisectRequest, caller: Caller) -> Bisection:
    repository, name = project.repository, request.question
    older, newer = _commit(repository, "--good", request.good), _commit(repository, "--bad", request.bad)
    if older == newer or not is_ancestor(repository, older, newer):
        fix = "Name an earlier commit of the same history; a shallow clone needs `git fetch --unshallow`."
        raise EvalrepoError(f"the good commit {older[:8]} is not before the bad one, {newer[:8]}", fix=fix)
    prober = Prober(repository, name, request.repeat, lambda probe: caller.tell(_probe_line(probe)))
    notes = _remote_agent_notes(prober, older, newer)
    line = ancestry_path(repository, older, newer)
    approve_cost(caller, prober.estimate(2 + (len(line) - 2).bit_length()))
    prober.read_trusted_answer()
    _check_ends(prober.probe(older), prober.probe(newer), name)

    span = search(repository, prober, line)
    probes = list(prober.probes.values())
    if any(each.result and each.result.grade.flaky for each in probes):
        notes.append("The agent both passed and failed at one commit, so chance may have led here.")
    suspects, merges = ([describe(repository, each) for each in ids] for ids in (span.suspects, span.merges))
    return Bisection(
        name, suspects, merges, prober.probe(span.passing), prober.probe(span.failing), probes, notes
    )


def _commit(repository: Repository, flag: str, revision: str) -> str:
    if commit := repository.commit_of(revision) or repository.find_branch(revision):
        return commit
    fix = "Name a commit, branch or tag; a shallow clone needs `git fetch --unshallow`."
    raise EvalrepoError(f"{flag} names {revision!r}, which is no commit here", fix=fix)


def _remote_agent_notes(prober: Prober, older: str, newer: str) -> list[str]:
    try:
        before, after = (prober.setup_at(commit).settings.agent() for commit in (older, newer))
    except EvalrepoError:
        return []  # checking the ends says which one cannot be measured
    if any(dict(agent)["kind"] in _LOCAL_KINDS for agent in (before, after)):
        return []
    if before == after and not after.run_sql:
        raise EvalrepoError(
            "the agent is remote and its settings are the same at both commits, "
            "so nothing in the repository can have changed its answer",
            fix="Look at the agent's own releases, or at the question's changes with `evalrepo history ID`.",
        )
    return ["The agent is remote: only its settings went back in time, not its code."]


def _check_ends(good: Probe, bad: Probe, name: str) -> None:
    for end, probe in (("good", good), ("bad", bad)):
        if probe.verdict is None:
            raise EvalrepoError(
                f"{name} cannot be measured at the {end} commit {probe.commit[:8]}: {probe.error}",
                fix=f"Name a commit at which the agent works with --{end}.",
            )
    if good.result and good.verdict == "fail":
        raise EvalrepoError(
            f"{name} fails at the good commit {good.commit[:8]} too: expected {good.result.grade.expected}, "
            f"observed {good.result.observed or 'no value'}",
            fix="Name an earlier one. Today's trusted answer is used; `evalrepo history ID` shows its changes.",
        )
    if bad.verdict == "pass":
        raise EvalrepoError(
            f"{name} passes at the bad commit {bad.commit[:8]}",
            fix="Uncommitted edits to the agent are not tried. If it fails only now and then, add --repeat.",
        )


def _probe_line(probe: Probe) -> str:
    return f"{probe.commit[:8]} {probe.verdict or one_line(f'skipped: {probe.error}')}"
