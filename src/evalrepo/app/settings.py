"""Read an environment's agent and judge settings, and change those that are safe to change over HTTP."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from evalrepo.app.editing import Applied, Contents, Destination, apply_change
from evalrepo.app.merge_patch import changed_part
from evalrepo.app.project import Project
from evalrepo.changes.change import content, mapping
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.catalog import Catalog
from evalrepo.evaluations.editor import edit
from evalrepo.names import PRODUCTION
from evalrepo.yamlfile.editing import Edit, Remove, Set
from evalrepo.yamlfile.model import typed_tree

BLOCKS = ("agent", "judge")
# None of these decides what is run or read, where a call goes, which secret goes with it,
# or whether its cost must be confirmed.
CHANGEABLE = (
    *("model", "mode", "temperature", "top_p", "top_k", "seed", "max_tokens", "stream", "follow_up"),
    *("timeout", "retries", "questions_per_minute", "poll_seconds"),
)


def shown_settings(catalog: Catalog, env: str) -> dict[str, Any]:
    """An environment's `agent` and `judge`, with variables unexpanded and secrets masked."""
    settings = catalog.settings(env)
    blocks = typed_tree({block: settings.tree.get(block) for block in BLOCKS})
    secrets = settings.secrets
    return {block: secrets.scrub(tree) for block, tree in secrets.for_storing(blocks).items()}


def change_settings(project: Project, destination: Destination, patch: Mapping[str, Any]) -> Applied:
    """Apply a JSON merge patch of `agent` and `judge`. A key outside `CHANGEABLE` is refused."""
    env = destination.new_env or destination.env or PRODUCTION

    def change(catalog: Catalog) -> Contents:
        shown = shown_settings(catalog, env)
        edits: dict[str, list[Edit]] = defaultdict(list)
        for block, keys in changed_part(patch, shown).items():
            _check(block, keys, shown)
            path, written = _file_with(catalog, env, block)
            # A key that the file lacks comes from production's, and only a null in this one takes it away.
            edits[path] += [
                Remove((block, key)) if value is None and key in written else Set((block, key), value)
                for key, value in keys.items()
            ]
        return {path: edit(catalog.files.read(path) or b"", path, some) for path, some in edits.items()}

    return apply_change(project, destination, change)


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
    """The path of the file that sets this block, and the block. An environment's own file overrides production's."""
    paths = catalog.environment_folder.paths
    trees = (
        (paths[name], mapping(content(catalog.files, paths[name]))[0] or {})
        for name in (env, PRODUCTION)
        if name in paths
    )
    return next((path, tree[block]) for path, tree in trees if block in tree)
