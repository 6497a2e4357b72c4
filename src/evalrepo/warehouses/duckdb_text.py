"""Quote names and text for DuckDB's SQL, and shorten its error messages."""

import glob
import re
from pathlib import Path


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    return literal(glob.escape(str(path)))  # DuckDB takes every path for a pattern


def error_message(error: Exception) -> str:
    """DuckDB's words, without its echo of the SQL, its overloads or its advice on options that users cannot set."""
    cause, *_ = re.split(r"\n+(?:LINE \d+:|\s*Candidate functions:|Possible (?:fixes|Solution))", str(error))
    return cause.strip()
