"""What it would cost to have the model draft questions or fixes."""

from dataclasses import dataclass, replace

from evalrepo.curation.from_answer import from_answer
from evalrepo.definitions.settings import Settings
from evalrepo.grading.results import Result
from evalrepo.runs.cost import Estimate, estimate
from evalrepo.runs.source import Source
from evalrepo.runs.store import Store

_KEYS = ("model", "judge")  # the first that is set does the drafting


@dataclass(frozen=True)
class _WithoutModel(Source):
    def settings(self) -> Settings:
        whole = super().settings()
        return replace(whole, tree={key: each for key, each in whole.tree.items() if key not in _KEYS})


def model_estimate(source: Source, calls: int, besides: Estimate | None = None) -> Estimate | None:
    """For that many calls, on top of `besides`. None where nothing is paid."""
    settings = source.settings()
    key = next((each for each in _KEYS if each in settings.tree), _KEYS[0])
    model = getattr(settings.read(key), key)
    own = estimate(Store(source.repository), [], [model.prices] * calls if model else [])
    if not (own and besides):
        return own or besides
    informed = own.from_earlier_runs and besides.from_earlier_runs
    return Estimate(round(own.cost + besides.cost, 6), own.calls + besides.calls, informed)


def promotion_estimate(source: Source, run_id: str, result: Result, evaluation_id: str) -> Estimate | None:
    """Only claims need the model. A draft made without it shows whether there are any, or raises the refusal."""
    draft = from_answer(_WithoutModel(**vars(source)), run_id, result, evaluation_id)
    return model_estimate(source, 1) if "must" in draft["expect"] else None
