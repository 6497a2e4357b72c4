"""Several names in one cell: a list's members, `also` or `among`."""

import re
from collections.abc import Sequence


def read_names(cell: str) -> list[str]:
    """Split a cell at its line ends, or else at semicolons, or else at commas. One line in quotes is one name."""
    if quoted := re.fullmatch(r'"([^"\n]+)"', cell):
        return [quoted[1]]
    separator = next((each for each in "\n;" if each in cell), ",")
    return [name.strip() for name in cell.split(separator) if name.strip()]


def write_names(names: Sequence[str]) -> str | None:
    """A cell that `read_names` reads back as these names, or None if there is no such cell."""
    lines = "\n".join(names)
    return next((cell for cell in (lines, f'"{lines}"') if names and read_names(cell) == list(names)), None)
