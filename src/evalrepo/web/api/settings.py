"""An environment's agent and judge settings, of which only the harmless ones can be changed."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Body
from pydantic import Field

from evalrepo.app.editing import Contents
from evalrepo.app.merge_patch import news, without
from evalrepo.changes.change import content, mapping
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.editor import Edit, Remove, Set, edit
from evalrepo.names import PRODUCTION
from evalrepo.web.api.replies import AtCommit
from evalrepo.web.api.routing import resource
from evalrepo.web.api.saving import Saved, Saving, saved_data
from evalrepo.web.workspace import Here
from evalrepo.yamlfile.model import typed_tree

router = resource("environments")

_BLOCKS = ("agent", "judge")
# None of these decides what is run or read, where a call goes, which secret goes with it,
# or whether its cost must be confirmed.
CHANGEABLE = (
    *("model", "mode", "temperature", "top_p", "top_k", "seed", "max_tokens", "stream", "follow_up"),
    *("timeout", "retries", "questions_per_minute", "poll_seconds"),
)


class EnvironmentSettings(AtCommit):
    agent: dict[str, Any] | None = Field(description="Variables are unexpanded, and secrets masked.")
    judge: dict[str, Any] | None


class SavedSettings(Saved, EnvironmentSettings):
    pass


_DERIVED = SavedSettings.model_fields.keys() - _BLOCKS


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
        for block, keys in news(without(patch, _DERIVED), shown).items():
            _check(block, keys, shown)
            path, written = _file_with(catalog, destination, block)
            # A key that the file lacks comes from production's, and only a null in this one takes it away.
            edits[path] += [
                Remove((block, key)) if value is None and key in written else Set((block, key), value)
                for key, value in keys.items()
            ]
        return {path: edit(catalog.files.read(path) or b"", path, some) for path, some in edits.items()}

    done = saving.commit(env, change)
    return saved_data(done) | _shown(saving.workspace.catalog_at(done.commit), destination)


def _shown(catalog: Catalog, env: str) -> dict[str, Any]:
    settings = catalog.settings(env)
    blocks = typed_tree({block: settings.tree.get(block) for block in _BLOCKS})
    secrets = settings.secrets
    return {block: secrets.scrub(tree) for block, tree in secrets.for_storing(blocks).items()}


def _check(block: str, keys: Any, shown: Mapping[str, Any]) -> None:
    if not (shown.get(block) and isinstance(keys, dict)):
        raise _refused(block)
    for key, value in keys.items():
        if key not in CHANGEABLE:
            raise _refused(f"{block}.{key}")
        if isinstance(value, dict | list):
            raise EvalrepoError(f"`{block}.{key}` takes no list or mapping")
        if "${" in str(value):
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


def _file_with(catalog: Catalog, env: str, block: str) -> tuple[str, dict[str, Any]]:
    """Its path, and its block. The environment's own file comes first, since it would hide a change to production's."""
    paths = catalog.environment_folder.paths
    trees = (
        (paths[name], mapping(content(catalog.files, paths[name]))[0] or {})
        for name in (env, PRODUCTION)
        if name in paths
    )
    return next((path, tree[block]) for path, tree in trees if block in tree)
