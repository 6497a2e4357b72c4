"""Whose agent a merge's gate asks: the environment's, or the one that production will have."""

import re
from dataclasses import replace
from typing import Any

from evalrepo.git.contents import differing_blobs
from evalrepo.names import PRODUCTION, is_definition
from evalrepo.runs.data_files import is_local
from evalrepo.runs.source import Source
from evalrepo.settings import variables


def as_gated(base: Source, merged: Source) -> Source:
    """The files to merge into `base`, with the settings that the gate must use.

    A deployed agent changes apart from the merge, so the environment's stands for it. One that is in the repository
    becomes production's by the merge itself. Then the environment's own agent or data files would say nothing
    of production, so its settings are left out, and the run is no environment's.
    """
    if base.environment != PRODUCTION or merged.environment in (None, PRODUCTION):
        return merged
    own, future = merged.settings().tree, merged.catalog.settings(PRODUCTION).tree
    keys = ["agent", "layers"]
    if is_local(future.get("warehouse") or {}):
        keys.append("warehouse")
    if all(own.get(key) == future.get(key) for key in keys):
        return merged
    agent = merged.catalog.settings(PRODUCTION).for_layer("e2e").tree.get("agent") or {}
    return replace(merged, environment=None) if _is_in_repository(agent, base, merged) else merged


def _is_in_repository(agent: dict[str, Any], base: Source, merged: Source) -> bool:
    kind = variables.expand(agent.get("kind", "http"))
    if kind in ("openai", "anthropic"):
        return bool(agent.get("system") or agent.get("tools"))
    if kind not in ("recorded", "python", "command"):
        return False
    repository = base.repository
    texts = variables.strings([agent.get(key) for key in ("path", "function", "command")])
    named = [variables.expand(text) for _, text in texts]
    words = {word for text in named for word in (text, text.rpartition(":")[0], *re.split(r"[\s=]+", text))}
    sides = [repository.files(each.commit) for each in (base, merged) if each.commit]
    if any(files.has(word) for files in sides for word in words if word):
        return True
    # A program such as `make ask` names no file, and may read any.
    changed = differing_blobs(repository, base.commit or "", merged.commit)
    return kind != "recorded" and not all(
        is_definition(path.removeprefix(repository.prefix)) for path in changed
    )
