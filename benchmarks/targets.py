"""Print each figure beside its target. A miss fails the benchmark, once all its figures are printed."""

import sys

from benchmarks.processes import Measurement

_missed: list[str] = []


def show(title: str, measured: dict[str, Measurement]) -> None:
    print(f"\n{title}")
    for name, each in measured.items():
        print(f"  {name:<44}{each.seconds:8.3f} s {each.megabytes:6.0f} MB")


def at_most(what: str, figure: float, target: float) -> None:
    _judge(what, figure, f"at most {target:g}", met=figure <= target)


def at_least(what: str, figure: float, target: float) -> None:
    _judge(what, figure, f"at least {target:g}", met=figure >= target)


def exit_if_missed() -> None:
    if _missed:
        sys.exit(f"Missed: {'; '.join(_missed)}")


def _judge(what: str, figure: float, target: str, *, met: bool) -> None:
    print(f"  {what:<44}{figure:8.2f}   {'met' if met else 'MISSED'}: {target}", flush=True)
    if not met:
        _missed.append(f"{what} {figure:.2f}, not {target}")
