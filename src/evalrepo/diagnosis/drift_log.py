"""The record of drift checks: `refs/evalrepo/drift/<root>/<environment>`, with one more file for each check."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from evalrepo.runs.run import new_id
from evalrepo.runs.store.codec import FORMAT, to_line
from evalrepo.runs.store.files import read_record
from evalrepo.runs.store.refs import Store, ref_word

_LOOK_BACK = 500


@dataclass(frozen=True, slots=True)
class Reading:
    """One measure in one check. `breached` is None where it could not be measured."""

    name: str
    breached: bool | None
    value: float | None = None
    note: str = ""
    files: dict[str, str] = field(default_factory=dict)  # for churn: each file's digest


@dataclass(frozen=True, slots=True)
class Observation:
    at: str
    run: str | None
    readings: tuple[Reading, ...]
    after: int  # breaches in a row that made an alert, at the time
    format: int = FORMAT


@dataclass(frozen=True)
class Signal:
    name: str
    value: float | None
    note: str
    breached: bool | None
    in_a_row: int
    alert: bool


def drift_ref(store: Store, environment: str) -> str:
    return f"refs/evalrepo/drift/{store.root_word}/{ref_word(environment)}"


def observations(store: Store, environment: str) -> Iterator[Observation]:
    """The recorded checks, newest first."""
    if tip := store.repository.ref(drift_ref(store, environment)):
        files = store.repository.stored_files(tip)
        for name in islice(reversed(files.names("checks")), _LOOK_BACK):
            yield read_record(Observation, files, f"checks/{name}", "drift's state")


def record(store: Store, environment: str, observation: Observation) -> None:
    store.repository.append_to(
        drift_ref(store, environment), "checks", new_id, to_line(observation), "Check for drift"
    )


def signals(store: Store, environment: str) -> list[Signal]:
    """Each measure's state at the last check. An outage is not a breach, and does not end a row of them either."""
    found = []
    for last in islice(observations(store, environment), 1):
        for reading in last.readings:
            past = (
                each.breached
                for check in observations(store, environment)
                for each in check.readings
                if each.name == reading.name
            )
            in_a_row = sum(1 for _ in takewhile(bool, (each for each in past if each is not None)))
            alert = bool(reading.breached) and in_a_row >= last.after
            found.append(Signal(reading.name, reading.value, reading.note, reading.breached, in_a_row, alert))
    return found
