"""Notice that a warehouse is down, so that a long run neither waits for it nor logs in query by query."""

import time

from evalrepo.references.database import QueryFailed

_IN_A_ROW = 12
_PAUSE_SECONDS = 60  # then it is tried again, since the agent's own queries go on for the whole run


class Reach:
    def __init__(self) -> None:
        self._failures: list[tuple[float, QueryFailed]] = []

    def succeeded(self) -> None:
        self._failures = []

    def failed(self, why: QueryFailed) -> None:
        self._failures.append((time.monotonic(), why))

    def refuse_if_down(self) -> None:
        if len(failures := self._failures) >= _IN_A_ROW:
            when, why = failures[-1]
            if time.monotonic() - when < _PAUSE_SECONDS:
                raise QueryFailed("error", f"not run, since many connections in a row failed: {why}")
