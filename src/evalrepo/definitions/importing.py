"""`import`: a file's questions as a new evaluation."""

import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from evalrepo.definitions.catalog import Catalog, EvaluationFile
from evalrepo.definitions.files import ChangedFiles, FolderFiles, read_file
from evalrepo.definitions.model import Plain
from evalrepo.definitions.names import EVALUATIONS, check_id
from evalrepo.definitions.portable import Portable, as_yaml, filled, format_of
from evalrepo.errors import EvalrepoError, Location, Problem
from evalrepo.values.exact import bounded
from evalrepo.values.trusted import UnreadableValue, trusted_from_text


def import_file(
    root: Path, file: Path, shown: str, evaluation_id: str
) -> tuple[EvaluationFile, list[Problem]]:
    evaluation_id = check_id(unicodedata.normalize("NFC", evaluation_id), "an evaluation")
    files, path = FolderFiles(root), f"{EVALUATIONS}/{evaluation_id}.yaml"
    for taken, other in Catalog(files).evaluation_folder.paths.items():
        if taken.casefold() == evaluation_id.casefold():
            raise EvalrepoError(
                f"there is already an evaluation {taken!r}", where=Location(other), fix="Choose another --id."
            )
    portable, warnings = format_of(shown).read(read_file(file, shown), shown)
    data = as_yaml(_tidy(portable))
    made, problems = Catalog(ChangedFiles(files, {path: data})).check_evaluation(evaluation_id)
    if made is None:
        raise EvalrepoError(
            "it would not make a valid evaluation, so nothing was written",
            where=Location(shown),
            problems=problems,
        )
    write_new(root / path, path, data)
    return made, [*warnings, *problems]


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


def _tidy(portable: Portable) -> dict[str, Any]:
    """The commonest tolerance becomes the file's, and what can be inferred is left unsaid."""
    tolerances = [each.get("expect", {}).get("tolerance") for each in portable.questions]
    counted = Counter(each for each in tolerances if isinstance(each, str))
    usual = counted.most_common(1)[0][0] if counted and None not in tolerances else None
    return filled(
        name=portable.name,
        description=portable.description or None,
        tolerance=_unquoted(usual),
        locale=None if portable.locale == "en" else portable.locale,
        questions=[_tidy_question(each, usual) for each in portable.questions],
    )


def _tidy_question(question: dict[str, Any], usual: str | None) -> dict[str, Any]:
    expect, source = dict(question.get("expect", {})), question.get("source")
    kind, tolerance = expect.get("type"), expect.pop("tolerance", usual)
    if isinstance(value := expect.get("value"), str) and kind != "text":
        with suppress(UnreadableValue):  # reported when the whole file is checked
            inferred = trusted_from_text(value, None, expect.get("unit"), expect.get("scale"))
            expect["value"] = inferred.value if isinstance(inferred.value, date) else _unquoted(value)
            expect["type"] = None if inferred.type == kind else kind
    expect = filled(
        **expect, tolerance=None if tolerance == usual or kind == "date" else _unquoted(tolerance)
    )
    short = {"source": _short(source, "document"), "expect": _short(expect, "value") or None}
    return filled(**question | short)


def _short(value: Any, key: str) -> Any:
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value


def _unquoted(value: Any) -> Any:
    return Plain(value) if isinstance(value, str) and bounded(value) is not None else value
