"""A protected production changes only through pull requests, so no commit may be stranded on it here."""

from evalrepo.definitions.catalog import Catalog
from evalrepo.definitions.files import FolderFiles
from evalrepo.errors import Clash
from evalrepo.git.repository import Repository
from evalrepo.runs.source import production_branch


def is_protected(repository: Repository) -> bool:
    """What production itself says counts too, so an edit here cannot lift the protection."""
    trees = [Catalog(FolderFiles(repository.root))]
    branch = production_branch(repository)
    trees += (Catalog(repository.files(tip, f"{branch}:")) for tip in repository.branch_tips(branch))
    return any(map(says_protected, trees))


def says_protected(catalog: Catalog) -> bool:
    return catalog.check_settings(None)[0].read("protected").protected


def refuse_if_protected(repository: Repository, branch: str) -> None:
    if branch == production_branch(repository) and is_protected(repository):
        raise Clash(
            f"production ({branch}) is protected, so this change needs an environment",
            fix="Run `evalrepo env create NAME`, then `evalrepo env switch NAME`, which brings your edits along.",
        )
