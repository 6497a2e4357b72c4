"""Trees built in memory: a commit with some files changed, or the merge of two commits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pygit2
from pygit2.enums import FileMode

from evalrepo.errors import EvalrepoError
from evalrepo.git.command import git
from evalrepo.git.repository import Repository, writing

# Given a path from the root, and its base, our and their bytes: the merged bytes, or None for a conflict.
Resolver = Callable[[str, bytes | None, bytes | None, bytes | None], bytes | None]


Sides = tuple[pygit2.IndexEntry | None, ...]  # base, ours, theirs


@dataclass(frozen=True)
class MergedTree:
    tree: str | None  # None where there are conflicts
    conflicts: tuple[str, ...]  # paths from the top, in files that the resolver was not asked about
    by_lines: bool  # a hosting site's merge button would give the same tree


def tree_with(repository: Repository, commit: str, files: Mapping[str, bytes | None]) -> str:
    """The commit's tree with exactly these bytes in these files, whose paths start at the root. None deletes."""
    objects, index = repository.objects, pygit2.Index()
    with writing():
        index.read_tree(objects[commit].peel(pygit2.Tree))
        for path, data in files.items():
            full = repository.prefix + path
            mode = index[full].mode if full in index else FileMode.BLOB
            if mode == FileMode.LINK:
                raise EvalrepoError(f"{path} is a symbolic link", fix="Change the file that it leads to.")
            if data is not None:
                index.add(pygit2.IndexEntry(full, objects.create_blob(data), mode))
            elif full in index:
                index.remove(full)
        return str(index.write_tree(objects))


def tree_of(repository: Repository, commit: str) -> str:
    return str(repository.objects[commit].peel(pygit2.Tree).id)


def merge_base(repository: Repository, ours: str, theirs: str) -> str:
    if base := repository.try_git("merge-base", ours, theirs).text:
        return base
    if repository.is_shallow:
        fix = "Fetch the rest with `git fetch --unshallow`."
        raise EvalrepoError(
            "this shallow clone does not reach back to where the two branches parted", fix=fix
        )
    raise EvalrepoError("the two branches have no commit in common, so they cannot be merged")


def changed_paths(repository: Repository, old: str, new: str) -> set[str]:
    """The paths that differ, from the top. Counting lines makes git fetch what a partial clone lacks."""
    records = git(repository.top, "diff-tree", "-r", "-z", "--numstat", old, new).records
    return {record.split("\t", 2)[2] for record in records}


def merge_commits(
    repository: Repository, ours: str, theirs: str, understands: Callable[[str], bool], resolve: Resolver
) -> MergedTree:
    """git's merge, except that the resolver decides each file that it understands and both sides changed.

    It is asked even where the lines merge cleanly, since they may add one id twice.
    """
    objects, base = repository.objects, merge_base(repository, ours, theirs)
    changed = [changed_paths(repository, base, side) for side in (ours, theirs)]
    with writing():
        index = objects.merge_commits(objects[ours].id, objects[theirs].id)
        trees = [objects[commit].peel(pygit2.Tree) for commit in (base, ours, theirs)]
        contested = _with_renames({_path(sides): sides for sides in index.conflicts or ()}, trees)
        by_lines, conflicts, resolved = not contested, [], True
        held = {entry.path for sides in contested.values() for entry in sides if entry}
        for path in sorted((changed[0] & changed[1]) - held):
            if all(path in tree for tree in trees[1:]) and _is_resolvable(repository, path, understands):
                contested[path] = tuple(
                    pygit2.IndexEntry(path, tree[path].id, tree[path].filemode) if path in tree else None
                    for tree in trees
                )
        for path, sides in contested.items():
            entries = [entry for entry in sides if entry]
            if not _is_resolvable(repository, path, understands):
                conflicts.append(path)
                continue
            data = resolve(
                path.removeprefix(repository.prefix),
                *(objects[each.id].read_raw() if each else None for each in sides),
            )
            if data is None:
                resolved = False
                continue
            for taken in {entry.path for entry in entries} & held:
                del index.conflicts[taken]
            blob = objects.create_blob(data)
            by_lines = by_lines and path in index and index[path].id == blob
            index.add(pygit2.IndexEntry(path, blob, entries[-1].mode))
        tree = str(index.write_tree(objects)) if resolved and not conflicts else None
    return MergedTree(tree, tuple(conflicts), by_lines)


def _is_resolvable(repository: Repository, path: str, understands: Callable[[str], bool]) -> bool:
    return path.startswith(repository.prefix) and understands(path.removeprefix(repository.prefix))


def _path(sides: Sides) -> str:
    return next(str(entry.path) for entry in sides if entry)


def _with_renames(contested: dict[str, Sides], trees: Sequence[pygit2.Tree]) -> dict[str, Sides]:
    """Join a renamed file's conflict under its new name, since the index splits it between the two."""
    for side in (1, 2):
        if not any(sides[0] and not sides[side] for sides in contested.values()):
            continue
        diff = trees[0].diff_to_tree(trees[side])
        diff.find_similar(pygit2.enums.DiffFind.FIND_RENAMES)
        for delta in diff.deltas:
            old, new = contested.get(delta.old_file.path), contested.get(delta.new_file.path)
            if old and new and old is not new and old[3 - side] and not new[3 - side]:
                contested[delta.new_file.path] = tuple(
                    one or other for one, other in zip(old, new, strict=True)
                )
                del contested[delta.old_file.path]
    return contested
