"""A run as one HTML file that loads nothing and runs no script."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evalrepo.reports.run_blocks import gate_title, page_blocks, verdict_word
from evalrepo.reports.text import visible
from evalrepo.runs.run import Run


def run_html(run: Run) -> str:
    page = escaping_templates("evalrepo.reports").get_template("report.html")
    return page.render(run=run, title=gate_title(run), blocks=page_blocks(run), verdict_word=verdict_word)


def escaping_templates(package: str) -> Environment:
    """Load a package's Jinja templates, with every value escaped."""
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )


def _shown(value: object) -> object:
    if isinstance(value, Markup):
        return value
    return "" if value is None else visible(str(value))
