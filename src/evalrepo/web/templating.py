"""Templates, which escape all that they are given."""

from collections.abc import Mapping
from typing import Any

from fastapi.responses import HTMLResponse

from evalrepo.reports.html import escaping_templates

_TEMPLATES = escaping_templates("evalrepo.web")


def render(name: str, context: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(name).render(context), status)
