"""Tell reviewers what a report says: in annotations, the step summary and one comment."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from evalrepo import limits
from evalrepo.ci.annotations import Annotation, annotate, annotation, from_top, within_limits
from evalrepo.ci.host import Host
from evalrepo.errors import EvalrepoError
from evalrepo.files import read_file
from evalrepo.reports.markdown import run_markdown
from evalrepo.reports.text import clip, escape
from evalrepo.runs.report import read_report
from evalrepo.runs.store.codec import from_json

_SUMMARY_BYTES = 1_000_000
_PROBLEMS_SHOWN = 10
_NO_BASELINE = (
    "This run was not compared with the target branch, so regressions could not be detected. "
    "The pipeline's log says why no baseline was found."
)


@dataclass(frozen=True, slots=True)
class Published:
    annotations: list[Annotation]
    left_out: int
    summary: bool
    comment: bool


@dataclass(frozen=True, slots=True)
class _Problem:
    message: str
    fix: str | None = None
    file: str | None = None
    line: int | None = None
    problems: tuple["_Problem", ...] = ()


@dataclass(frozen=True, slots=True)
class _ErrorDocument:
    error: _Problem


@dataclass(frozen=True, slots=True)
class _Content:
    annotations: list[Annotation]
    body: Callable[[int], str]  # within so many bytes
    banner: str = ""

    def markdown(self, limit: int, head: str = "", foot: str = "") -> str:
        head += self.banner
        return head + self.body(limit - len((head + foot).encode())) + foot


def publish(host: Host | None, report: Path, name: str, root: str) -> Published:
    """Publish a report on the host. A part that fails becomes a warning, and the rest still goes out."""
    in_request = host is not None and host.in_request
    content = _content(report, root, in_request=in_request)
    warnings: list[Annotation] = []
    summary = comment = False
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        summary = _try_delivery(
            "The summary was not written", partial(_write_summary, content, Path(path)), warnings
        )
    if host and in_request:
        comment = _try_delivery(
            "The comment was not posted", partial(_post_comment, content, host, name), warnings
        )
    return Published(*within_limits([*warnings, *content.annotations]), summary, comment)


def _try_delivery(title: str, deliver: Callable[[], None], warnings: list[Annotation]) -> bool:
    try:
        deliver()
    except (EvalrepoError, OSError) as error:
        warnings.append(annotation("warning", title, str(error), "The verdict does not depend on this."))
        return False
    return True


def _write_summary(content: _Content, path: Path) -> None:
    with path.open("ab") as file:
        file.write(content.markdown(max(_SUMMARY_BYTES - file.tell(), 0), foot="\n").encode())


def _post_comment(content: _Content, host: Host, name: str) -> None:
    marker = f"<!-- evalrepo:{quote(name, safe='')} -->"
    link = f" · [log and reports]({quote(host.job_url, safe=':/')})" if host.job_url else ""
    foot = f"\n\n<sub>{escape(name)}{link}</sub>\n"
    host.keep_comment(marker, content.markdown(host.comment_bytes, f"{marker}\n\n", foot))


def _content(report: Path, root: str, *, in_request: bool) -> _Content:
    try:
        run = read_report(report)
    except EvalrepoError as error:
        return _nothing_measured(_cause(report, error), root)
    annotations, banner = [*annotate(run)], ""
    if in_request and run.comparison is None:
        annotations.insert(0, annotation("warning", "No baseline", _NO_BASELINE))
        banner = f"> [!WARNING]\n> **No baseline.** {_NO_BASELINE}\n\n"
    return _Content(annotations, partial(run_markdown, run), banner)


def _cause(report: Path, error: EvalrepoError) -> _Problem:
    try:
        return from_json(_ErrorDocument, read_file(report, str(report), limits.FILE_BYTES)).error
    except (EvalrepoError, ValueError):
        return _Problem(f"{report}: {error.problem.message}", "The pipeline's log says what went wrong")


def _nothing_measured(cause: _Problem, root: str) -> _Content:
    annotations, lines = [], ["## evalrepo: not measured", "", "**Nothing was measured.**", ""]
    for each in (cause, *cause.problems)[:_PROBLEMS_SHOWN]:
        where = from_top(root, each.file, each.line)
        words = each.message + (f". {each.fix}" if each.fix else "")
        annotations.append(annotation("error", "Nothing was measured", words, where=where))
        lines.append("- " + escape(clip(f"{where}: {words}" if where else words, 500)))
    return _Content(annotations, lambda _: "\n".join(lines) + "\n")
