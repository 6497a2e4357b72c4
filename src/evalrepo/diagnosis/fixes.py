"""The queue of proposed fixes. They are kept with the run that they came from, so `sync --runs` shares them."""

from dataclasses import dataclass, replace

from evalrepo.diagnosis.causes import Cause
from evalrepo.diagnosis.patches import Patch
from evalrepo.runs.run import new_id, now
from evalrepo.runs.store.codec import FORMAT, to_line
from evalrepo.runs.store.files import read_record
from evalrepo.runs.store.refs import Store


@dataclass(frozen=True, slots=True)
class Trial:
    """What came of applying a fix."""

    environment: str
    commit: str
    run: str
    helped: tuple[str, ...]
    unhelped: tuple[str, ...]
    broke: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Fix:
    """A proposed fix for one cause. With neither a patch nor a tolerance, it is advice for a person to carry out."""

    id: str
    run: str
    cause: Cause
    evidence: str
    advice: str
    questions: tuple[str, ...]
    patch: Patch | None = None
    tolerance: str | None = None  # a wider one, for its question
    weakens: bool = False
    by_model: bool = False
    status: str = "queued"  # or applied, or rejected
    trial: Trial | None = None
    at: str = ""
    format: int = FORMAT


@dataclass(frozen=True)
class Diagnosis:
    run: str
    fixes: list[Fix]
    asked_again: dict[str, str]  # by question: pass, fail or error
    notes: list[str]


def store_fix(store: Store, fix: Fix) -> Fix:
    """Store a fix with its run. Each change of status is one more file, and the newest counts."""
    fix = replace(fix, at=now())
    names = store.files_of(fix.run).names("fixes")
    name = new_id(names[-1] if names else None)
    store.attach(fix.run, {f"fixes/{name}.json": to_line(fix)}, f"Fix {fix.id} is {fix.status}")
    return fix


def fixes_of(store: Store, run_id: str) -> list[Fix]:
    files = store.files_of(run_id)
    read = (
        read_record(Fix, files, f"fixes/{name}", f"a fix of run {run_id}") for name in files.names("fixes")
    )
    return list({fix.id: fix for fix in read}.values())
