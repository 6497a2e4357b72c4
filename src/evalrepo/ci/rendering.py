"""A pipeline's text, from the templates."""

import json
import posixpath
import re
import shlex
from functools import partial

import jinja2

from evalrepo.ci.header import with_header
from evalrepo.ci.install_spec import SECRET, requirement
from evalrepo.ci.needs import Needs
from evalrepo.ci.options import Options, check_text
from evalrepo.definitions.names import ENVIRONMENT_BRANCHES

_PYTHON = "3.13"
_WILDCARDS = {"**": ".*", "*": r"[^\/]*"}


def _slug_of(root: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", root).strip("-") or root.encode().hex()


def name_of(root: str, job: str | None) -> str:
    return "-".join(filter(None, ("evalrepo", root and _slug_of(root), job)))


def render(host: str, options: Options, needs: Needs, production: str, suites: list[str]) -> str:
    """`suites` are paths from the git root."""
    check_text(production)
    # The usual delimiters would clash with GitHub's expressions and the shell's.
    templates = jinja2.Environment(
        "<%", "%>", "<<", ">>", "<#", "#>",
        loader=jinja2.PackageLoader("evalrepo.ci"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )  # fmt: skip
    templates.filters |= {"shell": shlex.quote, "quoted": partial(json.dumps, ensure_ascii=False)}
    branches = list(dict.fromkeys((production, f"{ENVIRONMENT_BRANCHES}**", *options.branches)))
    body = templates.get_template(
        f"{host}_drift.yml.j2" if options.job == "drift" else f"{host}.yml.j2"
    ).render(
        options=options,
        needs=needs,
        suites=suites,
        python=_PYTHON,
        root=options.root,
        top="../" * len(options.root.split("/")) if options.root else "",
        slug="-".join(filter(None, (options.root and _slug_of(options.root), options.job))),
        name=name_of(options.root, options.job),
        paths=[posixpath.normpath(posixpath.join(options.root, each)) for each in options.paths],
        requirement=requirement(options.install, needs.extras),
        install_variables=sorted(set(SECRET.findall(options.install))),
        branch_filters=[re.sub(r"[+!]", r"\\\g<0>", each) for each in branches],
        branch_expression="|".join(map(_expression, branches)),
    )
    return with_header(host, options, body)


def _expression(pattern: str) -> str:
    return re.sub(r"\*\*?|[^\w-]", lambda match: _WILDCARDS.get(match[0], "\\" + match[0]), pattern)
