"""`--report-dir`: a run's three reports, in a folder of their own."""

from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from evalrepo.errors import EvalrepoError, Location
from evalrepo.reports.html import run_html
from evalrepo.reports.markdown import run_markdown
from evalrepo.runs.run import Run


def write_folder(parent: Path, run: Run, json_report: bytes) -> Path:
    files = {
        "report.json": json_report,
        "report.md": run_markdown(run).encode(),
        "report.html": run_html(run).encode(),
    }
    try:
        folder = _new_folder(parent)
        for name, data in files.items():
            (folder / name).write_bytes(data)
    except OSError as error:
        fix = "`evalrepo runs show latest --report-dir DIR` can write them again."
        raise EvalrepoError(
            f"cannot be written: {error.strerror}", where=Location(str(parent)), fix=fix
        ) from None
    return folder


def _new_folder(parent: Path) -> Path:
    """Make a folder named for the time. Making it claims the name, so simultaneous jobs never share one."""
    parent.mkdir(parents=True, exist_ok=True)
    stamp, numbers = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%SZ"), count(2)
    folder = parent / stamp
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = parent / f"{stamp}-{next(numbers)}"
