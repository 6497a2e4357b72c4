"""Check an AI agent's answers against trusted numbers, and keep the checks in git.

The names in `__all__` are the public Python API. Every module beneath this one is internal, except `plugins`.
"""

# ruff: noqa: F405
from typing import TYPE_CHECKING

__all__ = [
    "Comparison",
    "EvalrepoError",
    "Report",
    "Result",
    "RunFigures",
    "RunSummary",
    "Trend",
    "Validation",
    "Version",
    "compare",
    "history",
    "list_runs",
    "read_run",
    "regrade",
    "restore",
    "run",
    "trend",
    "validate",
]

if TYPE_CHECKING:
    from evalrepo.errors import EvalrepoError
    from evalrepo.public import *  # noqa: F403
else:
    # Every command imports this package, and most need none of what a run needs.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'evalrepo' has no attribute {name!r}")
        from evalrepo import public

        return getattr(public, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
