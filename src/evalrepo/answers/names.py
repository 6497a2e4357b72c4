"""Names: when two spellings are the same name, and where a text mentions one."""

import unicodedata


def folded(text: str) -> str:
    """Normalise text for comparing: case, spacing, accents' encoding and a closing full stop."""
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split()).removesuffix(".")
