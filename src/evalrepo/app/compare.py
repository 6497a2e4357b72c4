"""Compare two runs or more: their figures side by side and, for two, what flipped."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from evalrepo.app.project import Project
from evalrepo.app.results import compare_runs, find_run
from evalrepo.errors import EvalrepoError
from evalrepo.grading.comparison import Comparison
from evalrepo.grading.gate import PASSED, UNMEASURED
from evalrepo.runs.run import Run
from evalrepo.runs.score import check_same_judge
from evalrepo.runs.side_by_side import SideBySide, side_by_side


@dataclass(frozen=True)
class Compared:
    figures: SideBySide
    comparison: Comparison | None  # from the first run to the second, where there are only two
    exit_code: int


def compare(project: Project, names: Sequence[str]) -> Compared:
    """Compare runs, named as for `find_run`. Among three or more, none is the baseline, so none regresses."""
    if len(names) < 2:
        raise EvalrepoError("a comparison needs two runs or more", fix="`evalrepo runs list` names them.")
    runs = [find_run(project, name) for name in names]
    if len(runs) == 2:
        return Compared(side_by_side(runs), *compare_runs(project, *runs))
    for one, other in combinations(runs, 2):
        check_same_judge(one.side.judge, other.side.judge)
    figures = side_by_side(runs)
    return Compared(figures, None, PASSED if figures.shared and all(map(_is_whole, runs)) else UNMEASURED)


def _is_whole(run: Run) -> bool:
    grading = run.grading
    return not (
        run.header.shard or grading.summary.official.errors or grading.status in ("interrupted", "failed")
    )
