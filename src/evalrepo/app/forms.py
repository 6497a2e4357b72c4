"""A question as the fields of a form, and back. Only the fields that were changed reach the file."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Form

from evalrepo.authoring.drafting import expectation, tidy, tolerance_words
from evalrepo.authoring.proposal import Draft
from evalrepo.errors import EvalrepoError, raise_errors
from evalrepo.formats.portable import as_typed, as_yaml
from evalrepo.reports.text import visible
from evalrepo.yamlfile.document import Document
from evalrepo.yamlfile.tree import SHORT_FOR

Field = Annotated[str, Form()]

_ABOUT = ("id", "question", "status", "category", "difficulty")
_LINES = ("question", "sql", "where", "checks", "sent")  # the fields of several lines


@dataclass
class QuestionForm:
    id: Field = ""
    question: Field = ""
    status: Field = ""
    tags: Field = ""
    category: Field = ""
    difficulty: Field = ""
    document: Field = ""
    page: Field = ""
    kind: Field = "value"  # value, sql, metric or none
    value: Field = ""
    sql: Field = ""
    metric: Field = ""
    start: Field = ""
    end: Field = ""
    where: Field = ""
    type: Field = ""
    unit: Field = ""
    tolerance: Field = ""
    checks: Field = ""  # YAML for whatever else is under `expect`
    sent: Field = ""  # YAML for `streams` and `contexts`

    @classmethod
    def of(cls, written: Draft) -> "QuestionForm":
        """From a question as its file has it."""
        rest = {key: value for key, value in written.items() if value is not None}
        expect, source = (_in_full(key, rest.pop(key, {})) for key in ("expect", "source"))
        fields = {key: str(rest.pop(key, "")) for key in _ABOUT} | {
            key: str(text) for key, text in source.items()
        }
        tags = rest.pop("tags", ())
        fields |= {"tags": tags if isinstance(tags, str) else ", ".join(tags), "kind": "none"}
        for key in ("value", "sql", "type", "unit"):
            if isinstance(expect.get(key), str) and (key == "sql" or "\n" not in expect[key]):
                fields[key] = expect.pop(key)
        if "tolerance" in expect:
            fields["tolerance"] = tolerance_words(expect.pop("tolerance"))
        if metric := _metric_fields(expect.get("metric")):
            fields |= metric
            del expect["metric"]
        fields["kind"] = next((key for key in ("value", "sql", "metric") if key in fields), "none")
        fields["status"] = fields["status"] or "approved"
        return cls(**fields, checks=_yaml(expect), sent=_yaml(rest))

    @property
    def draft(self) -> Draft:
        typed = {name: as_shown(text, one_line=name not in _LINES) for name, text in vars(self).items()}
        parts: dict[str, Any] = {name: typed[name] or None for name in ("type", "unit", "tolerance")}
        if self.kind == "metric":
            parts |= {name: typed[name] or None for name in ("metric", "start", "end")}
            parts["where"] = [line for line in typed["where"].split("\n") if line.strip()]
        elif self.kind in ("value", "sql"):
            parts[self.kind] = typed[self.kind] + "\n" * ("\n" in typed[self.kind])
        about: dict[str, Any] = {key: typed[key] for key in _ABOUT}
        about["status"] = None if about["status"] == "approved" else about["status"]
        about["tags"] = [tag.strip() for tag in typed["tags"].split(",") if tag.strip()]
        origin = {"document": typed["document"], "page": as_typed(typed["page"])}
        about["source"] = origin if typed["page"] else typed["document"]
        expect = _with_yaml(expectation(**parts), typed["checks"], "Other checks")
        return _with_yaml(tidy(about), typed["sent"], "Streams and contexts") | (
            {"expect": expect} if expect else {}
        )


def as_shown(text: str, *, one_line: bool = False) -> str:
    """What a browser sends back for a field that was given this text and left alone."""
    return (visible(text).replace("\n", "") if one_line else visible(text)).strip()


def _in_full(key: str, value: Any) -> dict[str, Any]:
    long = value if isinstance(value, dict) else {SHORT_FOR[key]: value}
    return {name: each for name, each in long.items() if each is not None}


def _metric_fields(metric: Any) -> dict[str, str] | None:
    """None for a metric that the fields cannot hold, which is then edited as YAML."""
    if not (isinstance(metric, dict) and metric.keys() <= {"name", "start", "end", "where"}):
        return None
    filters = [
        (column, each)
        for column, some in (metric.get("where") or {}).items()
        for each in (some if isinstance(some, list) else [some])
    ]
    lines = [f"{column}={each}" for column, each in filters]
    if any(each is None for _, each in filters) or any("\n" in line for line in lines):
        return None
    days = {key: str(metric.get(key) or "") for key in ("start", "end")}
    return {"metric": metric["name"], "where": "\n".join(lines), **days}


def _yaml(tree: dict[str, Any]) -> str:
    return as_yaml(tree).decode() if tree else ""


def _with_yaml(tree: Draft, text: str, label: str) -> Draft:
    document = Document(f"{text}\n", label)
    raise_errors(document.problems)
    more = document.root.data or {}
    if not isinstance(more, dict):
        raise EvalrepoError(
            "it must be keys with their values", where=document.locate(), fix="Such as `facts: [30 days]`."
        )
    for key in more.keys() & tree.keys():
        raise EvalrepoError(
            f"`{key}` has a field of its own too", where=document.locate(key), fix="Keep one."
        )
    return tree | more
