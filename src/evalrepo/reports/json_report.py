"""A run as JSON, and the JSON Schemas of that report and of the definition files."""

from typing import Any

from evalrepo.evaluations.evaluation import Evaluation
from evalrepo.evaluations.metric import Metric
from evalrepo.grading.results import Result
from evalrepo.runs.report import Report, report_of
from evalrepo.runs.run import Run
from evalrepo.runs.store.codec import adapter
from evalrepo.settings.environment import Environment


def json_report(run: Run, results: tuple[Result, ...] | None = None) -> bytes:
    """Write a run's JSON report. `results` narrows what is listed, and leaves the scores as they are."""
    exclude = None if run.comparison else {"comparison"}
    return adapter(Report).dump_json(report_of(run, results), exclude=exclude) + b"\n"


_MODELS: dict[str, Any] = {
    "evaluation": Evaluation,
    "metric": Metric,
    "environment": Environment,
    "report": Report,
}
_VARIABLE = {"type": "string", "pattern": r"\$\{"}


def schema(name: str) -> dict[str, Any]:
    made = adapter(_MODELS[name]).json_schema(mode="serialization" if name == "report" else "validation")
    if name == "environment":
        _loosen(made)
    if name == "report":
        _open_choices(made)
        failed = {
            "type": "object",
            "required": ["schema_version", "error"],
            "properties": {"error": {"type": "object"}},
        }
        made = {"$defs": made.pop("$defs"), "title": "Report", "anyOf": [made, failed]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **made}


def _loosen(made: dict[str, Any]) -> None:
    """Let any value be a variable, null or absent, as it may be in a file merged over production.yaml."""
    for model in (made, *made["$defs"].values()):
        model.pop("required", None)
        for key, field in model.get("properties", {}).items():
            notes = {note: field.pop(note) for note in ("description", "default") if note in field}
            model["properties"][key] = {"anyOf": [field, _VARIABLE, {"type": "null"}], **notes}


def _open_choices(part: Any) -> None:
    """Turn each `enum` into `examples`, since later releases may add values."""
    if isinstance(part, dict) and isinstance(part.get("enum"), list):
        part["examples"] = part.pop("enum")
    for child in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        _open_choices(child)
