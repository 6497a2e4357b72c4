"""Write users' files so that a failure leaves them as they were."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

from evalrepo.errors import EvalrepoError, Location


def write_new(path: Path, shown: str, data: bytes) -> None:
    """Never over another file, and never half of one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("xb")
        try:
            with file:
                file.write(data)
        except OSError:
            path.unlink()
            raise
    except OSError as error:
        raise EvalrepoError(f"cannot be written: {error.strerror}", where=Location(shown)) from None


def write_all(root: Path, changes: Mapping[str, tuple[bytes | None, bytes]]) -> None:
    """`changes` has each path's old and new bytes. Every file is written aside before any is replaced."""
    drafts: dict[Path, Path] = {}
    try:
        for shown, (_, new) in changes.items():
            path = (root / shown).resolve()
            write_new(draft := path.with_name(f".{uuid4().hex}"), shown, new)
            drafts[draft] = path
            if path.exists():
                shutil.copymode(path, draft)
        for (shown, (old, _)), path in zip(changes.items(), drafts.values(), strict=True):
            if (path.read_bytes() if path.exists() else None) != old:
                raise EvalrepoError(
                    "it was edited in the meantime", where=Location(shown), fix="Repeat the command."
                )
        for draft, path in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise EvalrepoError(
            f"cannot be written: {error.strerror}", where=Location(str(error.filename))
        ) from None
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
