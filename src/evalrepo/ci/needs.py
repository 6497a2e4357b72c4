"""What the environment files ask of a pipeline: variables and drivers."""

import re
from dataclasses import dataclass

from evalrepo.definitions import variables
from evalrepo.definitions.catalog import Catalog
from evalrepo.errors import Problem

_EXTRAS = {"postgres": "postgres", "mysql": "mysql", "mariadb": "mysql", "snowflake": "snowflake"}
# A runner sets these itself. Passed on as secrets, they would be emptied.
_RUNNERS_OWN = re.compile(r"(?i:GITHUB_(?!TOKEN$).*)|RUNNER_.*|CI|HOME|LANG|PATH|PWD|SHELL|TMPDIR|USER")


@dataclass(frozen=True)
class Needs:
    variables: list[str]
    version_variables: list[str]  # those that take the agent's version, in a run on demand
    extras: set[str]
    warnings: list[Problem]


def needs_of(catalog: Catalog) -> Needs:
    names: set[str] = set()
    versions: set[str] = set()
    extras: set[str] = set()
    warnings = []
    for environment in catalog.environment_folder.paths:
        settings = catalog.settings(environment)
        tree = settings.tree
        names |= _named_in(tree)
        listed = (text.strip("${}") for _, text in variables.strings(tree.get("secrets")))
        names |= {name for name in listed if name.isascii() and name.isidentifier()}
        versions |= _named_in((tree.get("agent") or {}).get("version"))
        warehouse = tree.get("warehouse") or {}
        # Defaults only: the file must not depend on the variables of whoever generates it.
        url = variables.VARIABLE.sub(lambda use: use["default"] or "", warehouse.get("url") or "")
        kind = url.partition("://")[0] or warehouse.get("dialect") or ""
        extras |= {extra for start, extra in _EXTRAS.items() if kind.startswith(start)}
        if warehouse.get("url") and not kind:
            message = "the settings do not show which driver the warehouse needs"
            fix = "Set `warehouse.dialect`, or name the extra in --install."
            warnings.append(Problem(message, settings.place_of("warehouse"), fix, "warning"))
    own = set(filter(_RUNNERS_OWN.fullmatch, names))
    warnings += [
        Problem(f"{name} is left to the runner", None, "If it is a secret of yours, rename it.", "warning")
        for name in sorted(own)
    ]
    return Needs(
        sorted(names - own), sorted(versions) or ["AGENT_VERSION"], extras, [*dict.fromkeys(warnings)]
    )


def _named_in(tree: object) -> set[str]:
    return {use["name"] for _, text in variables.strings(tree) for use in variables.uses(text)}
