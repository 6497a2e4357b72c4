"""Which layers a run asks, and the agent that serves each."""

from collections.abc import Iterable

from evalrepo.definitions.agent_settings import AgentSettings
from evalrepo.definitions.case import Case
from evalrepo.definitions.layers import ALL, LAYERS, in_layers
from evalrepo.definitions.settings import Settings
from evalrepo.errors import EvalrepoError, Problem

_NEEDS = {
    "retrieval": "`chunks`",
    "generation": "`contexts`",
    "action": "`tools`, `never_tools`, `args` or `confirmation`",
}
_UNSAFE = (
    "the action layer has no endpoint of its own, and an ordinary one could really execute its tool calls"
)
_FIX = "Set `layers.action` to an endpoint that only plans, or use a model with `tools`."


def layered(cases: list[Case], layer: str, settings: Settings) -> tuple[list[Case], tuple[Problem, ...]]:
    if layer == "e2e":
        return cases, ()
    chosen = list(in_layers(cases, LAYERS if layer == ALL else [layer]))
    if not chosen:
        raise EvalrepoError(
            f"nothing was selected: no question has {_NEEDS[layer]}, which the {layer} layer needs"
        )
    if any(case.layer == "action" for case in chosen) and layer == ALL and not _only_plans(settings):
        warning = Problem(f"{_UNSAFE}, so it is left out", settings.place_of("layers"), _FIX, "warning")
        return [case for case in chosen if case.layer != "action"], (warning,)
    return chosen, ()


def agents_for(cases: Iterable[Case], settings: Settings) -> dict[str, AgentSettings]:
    layers = dict.fromkeys(case.layer for case in cases)
    if "action" in layers and not _only_plans(settings):
        raise EvalrepoError(_UNSAFE, where=settings.place_of("layers"), fix=_FIX)
    return {layer: settings.for_layer(layer).agent() for layer in layers}


def _only_plans(settings: Settings) -> bool:
    own = settings.for_layer("action")
    agent = own.agent()
    # A block that changes only a time limit or a mapping still reaches the ordinary endpoint.
    address = {"kind", "url", "function", "command", "body", "headers"}
    apart = own is not settings and (
        "agent" not in settings.tree
        or agent.model_dump(include=address) != settings.agent().model_dump(include=address)
    )
    return apart or agent.executes_nothing
