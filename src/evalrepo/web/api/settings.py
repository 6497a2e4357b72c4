"""An environment's agent and judge settings, of which only the harmless ones can be changed."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Body
from pydantic import Field

from evalrepo.definitions.catalog import Catalog
from evalrepo.definitions.editing.editor import Edit, edit
from evalrepo.definitions.editing.patch import patch_edits
from evalrepo.definitions.model import typed_tree
from evalrepo.definitions.names import PRODUCTION
from evalrepo.definitions.outline import content, mapping
from evalrepo.definitions.prices import Prices
from evalrepo.errors import EvalrepoError
from evalrepo.versions.shared_edit import Contents
from evalrepo.web.api.replies import AtCommit
from evalrepo.web.api.routing import resource
from evalrepo.web.api.saving import Saved, Saving, saved_data
from evalrepo.web.api.spelling import news
from evalrepo.web.requests import Here

router = resource("environments")

_BLOCKS = ("agent", "judge")
# None of these decides what is run or read, where a call goes, or which secret goes with it.
CHANGEABLE = (
    *("model", "mode", "temperature", "top_p", "top_k", "seed", "max_tokens", "stream", "follow_up"),
    *("timeout", "retries", "questions_per_minute", "poll_seconds", "prices"),
)


class EnvironmentSettings(AtCommit):
    agent: dict[str, Any] | None = Field(description="Variables are unexpanded, and secrets masked.")
    judge: dict[str, Any] | None


class SavedSettings(Saved, EnvironmentSettings):
    pass


@router.get("/environments/{env}/settings", response_model=EnvironmentSettings)
def read_settings(workspace: Here, env: str) -> Any:
    source = workspace.source(env)
    return {"environment": env, "commit": source.commit, **_shown(source.catalog, env)}


@router.patch("/environments/{env}/settings", response_model=SavedSettings)
def change_settings(
    saving: Saving,
    env: str,
    patch: Annotated[dict[str, Any], Body(examples=[{"agent": {"timeout": 60}}])],
) -> Any:
    """A JSON merge patch of `agent` and `judge`. Keys that name a command, a path or a URL are refused."""
    destination = saving.new_env or env

    def change(catalog: Catalog) -> Contents:
        shown = _shown(catalog, destination)
        edits: dict[str, list[Edit]] = defaultdict(list)
        for block, keys in news(patch, shown).items():
            _check(block, keys, shown)
            edits[_file_with(catalog, destination, block)] += patch_edits({block: keys})
        return {path: edit(catalog.files.read(path) or b"", path, some) for path, some in edits.items()}

    done = saving.commit(env, change)
    return saved_data(done) | _shown(saving.workspace.catalog(done.commit), destination)


def _shown(catalog: Catalog, env: str) -> dict[str, Any]:
    settings = catalog.settings(env)
    blocks = typed_tree({block: settings.tree.get(block) for block in _BLOCKS})
    secrets = settings.secrets
    return {block: secrets.scrub(tree) for block, tree in secrets.for_storing(blocks).items()}


def _check(block: str, keys: Any, shown: Mapping[str, Any]) -> None:
    if not (shown.get(block) and isinstance(keys, dict)):
        raise _refused(block)
    for key, value in keys.items():
        parts = value if key == "prices" and isinstance(value, dict) else {}
        if key not in CHANGEABLE or not parts.keys() <= Prices.model_fields.keys():
            raise _refused(f"{block}.{key}")
        for each in parts.values() if parts else [value]:
            if isinstance(each, dict | list):
                raise EvalrepoError(f"`{block}.{key}` takes no list or mapping there")
            if "${" in str(each):
                raise EvalrepoError(
                    f"`{block}.{key}` cannot be given a variable over HTTP, since that could reveal a secret",
                    fix="Edit the environment's file in git.",
                )


def _refused(name: str) -> EvalrepoError:
    fix = (
        "Edit the environment's file in git. "
        f"Here, only these keys of an existing `agent` or `judge` can be: {', '.join(CHANGEABLE)}."
    )
    return EvalrepoError(f"`{name[:80]}` cannot be changed over HTTP", fix=fix)


def _file_with(catalog: Catalog, env: str, block: str) -> str:
    """The environment's own file where it has this block, since that would hide a change to production's."""
    paths = catalog.environment_folder.paths
    own = mapping(content(catalog.files, paths[env]))[0] if env in paths else None
    return paths[env if own and block in own else PRODUCTION]
