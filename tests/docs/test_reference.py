import inspect
import re

import pytest

import evalrepo
from evalrepo import limits
from evalrepo.settings.agents import AGENT_KINDS
from tests.docs.pages import ROOT
from tests.docs.reference import PAGES, render

PYTHON = (ROOT / "docs/python.md").read_text("utf-8")


@pytest.mark.parametrize("path", PAGES, ids=str)
def test_generated_pages_are_current(path):
    assert (ROOT / path).read_text("utf-8") == render(path), f"{path} is stale: run `make docs`"


@pytest.mark.parametrize("kind", AGENT_KINDS)
def test_every_kind_of_agent_is_described(kind):
    assert re.search(rf"^\| `kind` \|[^|]*`{kind}`", (ROOT / "docs/files.md").read_text("utf-8"), re.M)


@pytest.mark.parametrize("name", sorted({*evalrepo.__all__} - {"EvalrepoError"}))
def test_the_python_page_lists_each_parameter_and_field(name):
    section = re.findall(rf"^## `{name}`$.*?(?=^## )", PYTHON, re.M | re.S)
    row = re.findall(rf"^\| `{name}[`(].*", PYTHON, re.M)
    stated = set(re.findall(r"\w+", " ".join(re.findall("`[^`]*`", " ".join(section + row)))))
    assert inspect.signature(getattr(evalrepo, name)).parameters.keys() - {"root"} <= stated


def test_every_limit_is_stated():
    rows = re.findall(
        r"^\| `([A-Z_]+)` \| ([\d,]+)( MB)?", (ROOT / "docs/limits.md").read_text("utf-8"), re.M
    )
    stated = {
        name: int(number.replace(",", "")) * (limits.MEGABYTE if unit else 1) for name, number, unit in rows
    }
    actual = {name: value for name, value in vars(limits).items() if name.isupper() and name != "MEGABYTE"}
    assert stated == actual, "the table in docs/limits.md must match src/evalrepo/limits.py"
