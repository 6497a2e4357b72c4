"""What a pipeline is generated from. Each value ends up in YAML and a shell, so each is checked first."""

import re

from pydantic import BaseModel, ConfigDict, Field

from evalrepo import limits
from evalrepo.errors import EvalrepoError

_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_CRON_FIELDS = (
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, _MONTHS),
    (0, 6, "SUN MON TUE WED THU FRI SAT"),
)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    install: str = ""
    install_found: bool = False  # nobody chose it, so it follows the copy that generates the file
    root: str = ""
    evaluations: tuple[str, ...] = ()
    shards: int = Field(1, ge=1, le=limits.SHARDS)
    branches: tuple[str, ...] = ()
    schedule: str | None = None
    share_runs: bool = False
    job: str | None = None  # a layer, or `drift`, which has a file and a cadence of its own
    paths: tuple[str, ...] = ()
    on_release: bool = False

    def check(self) -> None:
        for text in (self.install, self.root, *self.evaluations):
            check_text(text)
        cadence = self.paths or self.schedule or self.on_release
        if self.job == "drift" and (
            not self.schedule or self.paths or self.on_release or self.evaluations or self.shards > 1
        ):
            raise EvalrepoError("--drift takes a --schedule, and no other cadence, ids or shards")
        if self.job and not cadence:
            raise EvalrepoError(
                "a layer's pipeline needs a cadence", fix="Give --paths, --schedule or --on-release."
            )
        if not self.job and (self.paths or self.on_release):
            raise EvalrepoError(
                "--paths and --on-release belong to a --layer: the main pipeline is never skipped"
            )
        for pattern in self.paths:
            if not re.fullmatch(r"[\w./* -]+", pattern):
                raise EvalrepoError(
                    f"--paths cannot take {pattern!r}", fix="Write a path from the root, with * and **."
                )
        for pattern in self.branches:
            if not re.fullmatch(r"[\w./*+@-]+", pattern):
                fix = "Write a branch's name, where * stands for anything but a slash and ** for anything."
                raise EvalrepoError(f"--branches cannot take {pattern!r}", fix=fix)
        if self.schedule is not None and not _is_cron(self.schedule):
            fix = "Write minute, hour, day, month and weekday, such as '17 5 * * 1-5'."
            raise EvalrepoError(f"--schedule cannot take {self.schedule!r}", fix=fix)


def check_text(text: str) -> None:
    """Refuse text that is unsafe in a pipeline. GitHub evaluates `${{` however it is quoted."""
    if "${{" in text or not text.isprintable() or text.startswith("-"):
        fix = "Leave out `${{`, control characters and a leading dash."
        raise EvalrepoError(f"{text!r} cannot be written into a pipeline", fix=fix)


def _is_cron(schedule: str) -> bool:
    fields = schedule.upper().split(" ")
    return len(fields) == len(_CRON_FIELDS) and all(
        _is_cron_part(part, *rule)
        for field, rule in zip(fields, _CRON_FIELDS, strict=True)
        for part in field.split(",")
    )


def _is_cron_part(part: str, low: int, high: int, names: str) -> bool:
    values = {form: number for number in range(low, high + 1) for form in (str(number), f"{number:02}")}
    values |= {name: number for number, name in enumerate(names.split(), low)}
    if not (match := re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/[1-9][0-9]?)?", part)):
        return False
    ends = [values.get(end, -1) for end in match.groups() if end]
    return -1 not in ends and ends == sorted(ends)
