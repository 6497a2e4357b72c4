"""Find the report of a branch's latest complete run among what the host keeps."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from evalrepo.ci.host import Candidate, Host, HostError
from evalrepo.errors import EvalrepoError
from evalrepo.grading.gate import UNMEASURED
from evalrepo.runs.report import parse_report
from evalrepo.runs.run import Run


@dataclass
class Search:
    run: str | None = None
    origin: str | None = None
    skipped: list[str] = field(default_factory=list)
    caveat: str | None = None
    failure: str | None = None  # why the search could not be finished


def fetch_baseline(host: Host | None, branch: str, name: str, root: str, output: Path) -> Search:
    """Download the baseline to `output`. A file already there is deleted, since a branch may have brought it."""
    output.unlink(missing_ok=True)
    if host is None:
        return Search(failure="this is neither GitHub Actions nor GitLab CI")
    search = Search()
    try:
        for candidate in host.reports(branch, name):
            search.caveat = candidate.caveat
            try:
                data, run = _read(candidate, branch, root)
            except EvalrepoError as error:
                # An older report would pass for the latest, so a host that fails ends the search.
                if isinstance(error, HostError) and error.status not in (404, 410, 413):
                    raise
                search.skipped.append(f"{candidate.origin}: {error.problem.message}")
                continue
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_bytes(data)
            return replace(search, run=run.header.id, origin=candidate.origin)
    except EvalrepoError as error:
        search.failure = str(error)
    return search


def _read(candidate: Candidate, branch: str, root: str) -> tuple[bytes, Run]:
    data = candidate.read()
    run = parse_report(data, "report.json")
    header = run.header
    faults = {
        "it is of another evaluation root": Path(header.root) != Path(root),
        f"it is of the branch {header.branch}": header.branch not in (None, branch),
        "it is one shard of a run": header.shard,
        f"it is of the target {header.target}": header.target,
        # A pipeline names the same evaluations and layer in every run.
        "it is of a filtered run": replace(header.scope, evaluations=(), layer="e2e").filtered,
        f"it is incomplete ({run.grading.status})": run.grading.gate.exit_code == UNMEASURED,
    }
    if fault := next((words for words, holds in faults.items() if holds), None):
        raise EvalrepoError(fault)
    return data, run
