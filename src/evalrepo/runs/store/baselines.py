"""Baselines: `refs/evalrepo/baselines/<root>/<environment>`. Each pin adds a file, and the newest wins."""

from dataclasses import dataclass

from evalrepo.errors import EvalrepoError
from evalrepo.runs.run import new_id, now
from evalrepo.runs.store.codec import FORMAT, to_line
from evalrepo.runs.store.files import read_record
from evalrepo.runs.store.refs import Store, ref_word

BASELINES = "refs/evalrepo/baselines/"


@dataclass(frozen=True, slots=True)
class Pin:
    format: int
    environment: str  # or the name of a branch that is none
    run: str
    grading: str
    at: str
    by: str


def pin(store: Store, environment: str, run_id: str, grading_id: str) -> None:
    if grading_id not in store.grading_ids(run_id):
        raise EvalrepoError(f"there is no run {run_id!r} with the grading {grading_id!r}")
    # This moves the run's ref, so whoever is pruning it at this moment, here or on the remote, must look again.
    store.mark(run_id, "pinned")
    repository, ref = store.repository, _ref(store, environment)
    record = to_line(Pin(FORMAT, environment, run_id, grading_id, now(), repository.identity()[0]))
    repository.append_to(ref, "pins", new_id, record, f"Pin {run_id}")


def pinned(store: Store, environment: str) -> Pin | None:
    tip = store.repository.ref(_ref(store, environment))
    return pin_at(store, tip) if tip else None


def pinned_runs(store: Store) -> set[str]:
    return {pin_at(store, tip).run for tip in store.repository.refs(baselines_folder(store)).values()}


def pin_at(store: Store, commit: str) -> Pin:
    files = store.repository.stored_files(commit)
    return read_record(Pin, files, f"pins/{max(files.names('pins'), default='')}", "a baseline")


def baselines_folder(store: Store) -> str:
    return f"{BASELINES}{store.root_word}/"


def _ref(store: Store, environment: str) -> str:
    return baselines_folder(store) + ref_word(environment)
