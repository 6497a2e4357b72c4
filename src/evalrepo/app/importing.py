"""Import questions from a suite or a spreadsheet."""

import unicodedata
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from evalrepo.app.editing import Applied, Contents, Destination, InvalidChange, apply_change
from evalrepo.app.project import Project
from evalrepo.errors import EvalrepoError, Location, Problem
from evalrepo.evaluations.catalog import Catalog, EvaluationFile
from evalrepo.files import read_file
from evalrepo.formats.importing import imported_file, is_spreadsheet
from evalrepo.formats.spreadsheets.grid import Options
from evalrepo.names import check_id


@dataclass(frozen=True)
class ImportRequest:
    """The fields after `content` are for spreadsheets."""

    evaluation: str
    name: str  # of the file, which tells its format
    content: bytes | Path
    sheet: str | None = None
    locale: str | None = None
    encoding: str | None = None
    bare_tolerance: Literal["percent", "fraction", "absolute"] | None = None
    references: Literal["keep", "replace"] | None = None
    prune: bool = False


@dataclass(frozen=True)
class Imported:
    applied: Applied
    file: EvaluationFile
    created: bool
    warnings: list[Problem]


def import_questions(project: Project, destination: Destination, request: ImportRequest) -> Imported:
    """Make an evaluation from a suite or a spreadsheet, or update one from a spreadsheet."""
    name, content = request.name, request.content
    options = Options(**{each.name: getattr(request, each.name) for each in fields(Options)})
    is_spreadsheet(name, options)  # a file of an unknown kind is not read
    given = read_file(content, name) if isinstance(content, Path) else content
    evaluation = check_id(unicodedata.normalize("NFC", request.evaluation), "an evaluation")
    warnings: list[Problem] = []

    def change(catalog: Catalog) -> Contents:
        path, data, warnings[:] = imported_file(catalog, given, name, evaluation, options)
        return {path: data}

    try:
        applied = apply_change(project, destination, change)
    except InvalidChange as error:
        raise EvalrepoError(
            "it would not make a valid evaluation, so nothing was written",
            where=Location(name),
            problems=error.problems or [error.problem],
        ) from None
    file = applied.after.evaluation(evaluation)
    created = evaluation not in applied.before.evaluation_folder.paths
    return Imported(applied, file, created, [*warnings, *applied.after.check_evaluation(evaluation)[1]])
