"""Commit messages with the trailers that evalrepo reads back."""

from evalrepo.runs.base import TRAILER


def with_trailers(message: str, accept: str | None, *more: str) -> str:
    lines = [*more, *([f"{TRAILER}: {' '.join(accept.split())}"] if accept else [])]
    return "\n\n".join(filter(None, (message.strip(), "\n".join(lines))))
