"""Read a knowledge base's fingerprint. Only a digest of it is kept."""

import glob
import hashlib
from contextlib import closing
from pathlib import Path

from evalrepo.agents.protocol import AgentFailure
from evalrepo.definitions.digest import digest
from evalrepo.definitions.fingerprint_settings import FingerprintSettings
from evalrepo.errors import EvalrepoError
from evalrepo.runs.queries import Queries, shorten

_SECONDS = 60


def read_fingerprint(settings: FingerprintSettings, queries: Queries) -> str:
    if settings.sql:
        result = queries.run(settings.sql)
        if result.table is None:
            raise EvalrepoError(f"the fingerprint's query failed: {result.error}")
        return digest(sorted(map(digest, result.table.rows)))
    if settings.url:
        from evalrepo.agents.service import Service

        try:
            with (
                closing(Service(settings.url, settings.headers, _SECONDS)) as service,
                service.call("GET") as reply,
            ):
                reply.check()
                return digest(reply.text())
        except AgentFailure as failure:
            raise EvalrepoError(
                f"the fingerprint cannot be read: {shorten(queries.secrets.scrub(str(failure)))}"
            ) from None
    return digest(digests) if (digests := file_digests(settings.files, queries.root)) else ""


def file_digests(patterns: tuple[str, ...], root: Path) -> dict[str, str]:
    names = {name for pattern in patterns for name in glob.glob(pattern, root_dir=root, recursive=True)}
    digests = {}
    try:
        for name in (name for name in names if (root / name).is_file()):
            with (root / name).open("rb") as file:
                digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise EvalrepoError(f"a file cannot be read: {error}") from None
    return digests
