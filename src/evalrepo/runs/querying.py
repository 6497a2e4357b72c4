"""Query a source's warehouse and semantic layers outside a run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from evalrepo.definitions.settings import Settings
from evalrepo.runs.queries import Queries
from evalrepo.runs.source import Source


@contextmanager
def open_queries(source: Source, settings: Settings, *, with_files: bool = False) -> Iterator[Queries]:
    """Secrets are scrubbed from what is raised inside. `with_files` puts the source's files at its `root`."""
    with (
        settings.secrets.guarding(),
        source.folder(settings, always=with_files) as root,
        closing(Queries(settings, root)) as queries,
    ):
        yield queries
