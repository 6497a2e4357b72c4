"""Whom a run talks to: its own environment's agent, judge and warehouse, or a target's."""

from dataclasses import dataclass

from evalrepo.definitions.settings import Settings
from evalrepo.runs.source import Source, of_target


@dataclass(frozen=True)
class Setup:
    source: Source  # of the files that the settings name
    settings: Settings

    @classmethod
    def of(cls, source: Source, target: str | None) -> "Setup":
        if target is None:
            return cls(source, source.settings())
        aimed = of_target(source, target)
        return cls(aimed, source.settings().aimed_at(aimed.settings()))
