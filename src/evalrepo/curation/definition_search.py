"""Find, in the agent's own files, the definition that made its SQL differ from the trusted query."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from evalrepo.curation.patches import Patch, patch_at
from evalrepo.grading.results import Result


def patch_for(results: Sequence[Result], files: Mapping[str, str]) -> tuple[Patch, re.Pattern[str]] | None:
    """With a pattern for the wrong SQL.

    Where the agent's words stand in several places, the one under a heading like the questions' wins.
    """
    first = results[0]
    if not (first.reference and first.response and first.response.sql):
        return None
    metrics = [each.case.expect.metric.name for each in results if each.case.expect.metric]
    wanted = _words(" ".join(metrics) or " ".join(each.case.question.question for each in results))
    for wrong, right in _swaps(
        first.response.sql, first.reference.result.sql, first.reference.result.dialect
    ):
        pattern = r"\s*".join(
            re.escape(token).replace("<>", "(?:<>|!=)") for token in re.findall(r"\w+|<>|\S", wrong)
        )
        found = [
            (len(wanted & _words(_heading(text, match.start()))), path, match)
            for path, text in files.items()
            for match in re.finditer(rf"(?<!\w){pattern}(?!\w)", text, re.I)
        ]
        best = [each for each in found if each[0] == max(score for score, _, _ in found)]
        if len(best) == 1:
            _, path, match = best[0]
            return patch_at(path, files[path], match.start(), match.end(), right), match.re
    return None


def _heading(text: str, at: int) -> str:
    """The line itself, and the nearest one above it that is indented less."""
    *above, line = text[:at].split("\n")
    depth = len(line) - len(line.lstrip())
    outer = (each for each in reversed(above) if each.strip() and len(each) - len(each.lstrip()) < depth)
    return f"{line} {next(outer, above[-1] if above else '')}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.casefold()))


def _swaps(agent_sql: str, trusted_sql: str, dialect: str | None) -> Iterator[tuple[str, str]]:
    """An aggregate or a condition of the agent's, and the trusted query's in its place."""
    with suppress(SqlglotError, RecursionError):
        trees = [sqlglot.parse_one(sql, read=dialect) for sql in (agent_sql, trusted_sql)]
        for kind in (exp.AggFunc, exp.Predicate):
            ours, theirs = (_parts(tree, kind, dialect) for tree in trees)
            wrong, right = sorted(ours.keys() - theirs.keys()), sorted(theirs.keys() - ours.keys())
            for text in wrong:
                alike = [each for each in right if kind is exp.AggFunc or theirs[each] == ours[text]]
                if len(alike) == 1:
                    yield text, alike[0]


def _parts(tree: exp.Expr, kind: type[exp.Expr], dialect: str | None) -> dict[str, set[str]]:
    """Each part's text, and its columns. One with a bound value is about the question, and no definition."""
    bare = tree.transform(
        lambda node: exp.column(node.name) if isinstance(node, exp.Column) and node.name else node
    )
    return {
        part.sql(dialect, normalize_functions="lower", comments=False): {
            each.name for each in part.find_all(exp.Column)
        }
        for part in bare.find_all(kind)
        if not part.find(exp.Placeholder)
    }
