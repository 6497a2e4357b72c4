"""A run as JSON."""

from evalrepo.grading.results import Result
from evalrepo.runs.report import Report, report_of
from evalrepo.runs.run import Run
from evalrepo.runs.store.codec import adapter


def json_report(run: Run, results: tuple[Result, ...] | None = None) -> bytes:
    """Write a run's JSON report. `results` narrows what is listed, and leaves the scores as they are."""
    exclude = None if run.comparison else {"comparison"}
    return adapter(Report).dump_json(report_of(run, results), exclude=exclude) + b"\n"
