"""The documents that an agent answers from: find them, and read them page by page."""

import glob
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalrepo import limits
from evalrepo.errors import EvalrepoError, Location
from evalrepo.files import decode, read_file

_SUFFIXES = (".md", ".markdown", ".txt", ".pdf")
_EXCERPT_CHARACTERS = 6000


@dataclass(frozen=True)
class Excerpt:
    document: str
    page: int | None
    text: str


def find_documents(root: Path, patterns: Sequence[str]) -> list[str]:
    """Paths from the root. A folder stands for all that it holds."""
    spread = (f"{glob.escape(each)}/**" if (root / each).is_dir() else each for each in patterns)
    names = {name for each in spread for name in glob.glob(each, root_dir=root, recursive=True)}
    names |= {each for each in patterns if (root / each).is_file()}
    return sorted(
        Path(name).as_posix()
        for name in names
        if name.lower().endswith(_SUFFIXES) and (root / name).is_file()
    )


def excerpts(root: Path, document: str) -> list[Excerpt]:
    """Pieces that fit in a prompt, cut between paragraphs and never across pages."""
    data = read_file(root / document, document, limits.DOCUMENT_BYTES)
    is_pdf = document.lower().endswith(".pdf")
    pages: Sequence[tuple[int | None, str]] = (
        _pdf_pages(data, document) if is_pdf else [(None, decode(data, document))]
    )
    found = [Excerpt(document, page, piece) for page, text in pages for piece in _pieces(text)]
    if not found:
        fix = "If it is a scan, give it a text layer with an OCR tool first." if is_pdf else None
        raise EvalrepoError("the document holds no text", where=Location(document), fix=fix)
    return found


def _pdf_pages(data: bytes, document: str) -> list[tuple[int, str]]:
    import logging

    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        return [
            (number, page.extract_text()) for number, page in enumerate(PdfReader(io.BytesIO(data)).pages, 1)
        ]
    except Exception as error:  # a damaged file can raise nearly anything in pypdf
        fix = "It may be damaged, or need a password."
        raise EvalrepoError(f"the PDF cannot be read: {error}", where=Location(document), fix=fix) from None


def _pieces(text: str) -> Iterator[str]:
    text, start = text.replace("\r\n", "\n"), 0
    while start < len(text):
        end = start + _EXCERPT_CHARACTERS
        if end < len(text) and (cut := text.rfind("\n\n", start + _EXCERPT_CHARACTERS // 2, end)) > 0:
            end = cut
        if piece := text[start:end].strip():
            yield piece
        start = end
