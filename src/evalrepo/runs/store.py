"""Runs in git: `refs/evalrepo/runs/<id>`. Commits only add uniquely named files, so clones always join.

run.json                         the format number and the header
gradings/<id>/grading.json       scores and gate
gradings/<id>/*.jsonl            questions, references, evidence, grades; git stores equal files once
marks/<id>.json                  frozen
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from evalrepo.definitions.case import Case, Key
from evalrepo.definitions.files import Files
from evalrepo.errors import EvalrepoError
from evalrepo.git.repository import Repository
from evalrepo.grading.evidence import Attempt, Reference
from evalrepo.grading.results import Grade, Result
from evalrepo.runs.codec import FORMAT, from_json, from_lines, to_line, to_lines
from evalrepo.runs.run import ID_PATTERN, Grading, Header, Outline, Run, new_id, now

RUNS = "refs/evalrepo/runs/"


@dataclass(frozen=True, slots=True)
class _RunFile:
    format: int
    header: Header


@dataclass(frozen=True, slots=True)
class _Mark:
    mark: str
    at: str
    by: str


class Store:
    """The runs of one evaluation repository."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.root = repository.prefix.rstrip("/") or "."
        self._made = repository.state_dir / "made"

    def add(
        self, header: Header, grading: Grading, results: Sequence[Result], *, onto: str | None = None
    ) -> Run:
        """Store a new run, or one more grading of a stored one.

        `onto` names the grading whose evidence was used; if other answers have arrived since, this is refused.
        """
        folder = f"gradings/{grading.occasion.id}"
        references = {each.reference.key: each.reference for each in results if each.reference}
        files = {
            f"{folder}/grading.json": to_line(grading),
            f"{folder}/questions.jsonl": to_lines(each.case for each in results),
            f"{folder}/references.jsonl": to_lines(references.values()),
            f"{folder}/evidence.jsonl": to_lines(attempt for each in results for attempt in each.attempts),
            f"{folder}/grades.jsonl": to_lines(each.grade for each in results),
        }
        tip = self._append(header, files, f"{grading.occasion.reason.capitalize()} {header.id}", onto)
        stored = self.repository.stored_files(tip)
        ids = self._grading_ids(stored)
        kind = "frozen" if self._is_frozen(stored) else header.kind
        return Run(header, kind, grading, ids.index(grading.occasion.id) + 1, len(ids), tuple(results))

    def freeze(self, run_id: str) -> Outline:
        outline = self.outline(run_id)
        if outline.kind == "saved":
            mark = _Mark("frozen", now(), self.repository.identity()[0])
            self._append(outline.header, {f"marks/{new_id()}.json": to_line(mark)}, f"Freeze {run_id}", None)
        return self.outline(run_id)

    def note_made(self, run_id: str) -> None:
        """For `latest`, which passes over runs that were only fetched."""
        with suppress(OSError):
            self._made.parent.mkdir(exist_ok=True)
            with self._made.open("a", encoding="ascii") as file:
                file.write(f"{run_id}\n")

    def resolve(self, name: str) -> str:
        """A run's id, from the id, a unique prefix or `latest`."""
        if re.fullmatch(ID_PATTERN, name) and self.has(name):
            found = [name]
        elif name == "latest":
            made = self._made.read_text("ascii", "replace").split() if self._made.exists() else []
            newest = next((each for each in reversed(made) if self._is_ours(each)), None)
            if newest := newest or next((each for each in self.ids() if self._is_ours(each)), None):
                return newest
            raise EvalrepoError("there are no runs yet", fix="Make one with `evalrepo run`.")
        else:
            found = [each for each in self.ids() if name and each.startswith(name)]
        ours = [each for each in found if self._is_ours(each)]
        if len(ours) == 1:
            return ours[0]
        if ours:
            raise EvalrepoError(
                f"{len(ours)} runs start with {name!r}", fix=f"Give more of the id, such as {ours[0]}."
            )
        if found:
            root = self.outline(found[0]).header.root
            raise EvalrepoError(
                f"run {found[0]} belongs to the evaluations in {root}", fix="Name them with -C."
            )
        raise EvalrepoError(f"there is no run {name!r}", fix="`evalrepo runs list` shows the runs.")

    def has(self, run_id: str) -> bool:
        return self.repository.ref(RUNS + run_id) is not None

    def ids(self) -> list[str]:
        """Of every root, newest first."""
        return sorted(
            (each for each in self.repository.refs(RUNS) if re.fullmatch(ID_PATTERN, each)), reverse=True
        )

    def outlines(self) -> Iterator[Outline]:
        """Newest first. A run that cannot be read must not hide the others; `runs show` says what ails it."""
        for run_id in self.ids():
            with suppress(EvalrepoError):
                if (outline := self.outline(run_id)).header.root == self.root:
                    yield outline

    def grading_ids(self, run_id: str) -> list[str]:
        return self._grading_ids(self._files(run_id)) if self.has(run_id) else []

    def outline(self, run_id: str, number: int | None = None) -> Outline:
        files = self._files(run_id)
        with _reading(run_id):
            data = _read(files, "run.json")
            if (written := json.loads(data)["format"]) > FORMAT:
                raise EvalrepoError(f"run {run_id} has the newer format {written}", fix="Upgrade evalrepo.")
            header, ids = from_json(_RunFile, data).header, self._grading_ids(files)
            number = len(ids) if number is None else number
            if not 1 <= number <= len(ids):
                raise EvalrepoError(f"run {run_id} has no grading {number}", fix=f"Its newest is {len(ids)}.")
            grading = from_json(Grading, _read(files, f"gradings/{ids[number - 1]}/grading.json"))
            return Outline(
                header, "frozen" if self._is_frozen(files) else header.kind, grading, number, len(ids)
            )

    def load(self, run_id: str, number: int | None = None) -> Run:
        """A run with one of its gradings: by default the newest."""
        outline, files = self.outline(run_id, number), self._files(run_id)
        folder = f"gradings/{outline.grading.occasion.id}"
        with _reading(run_id):
            references = {
                each.key: each for each in from_lines(Reference, _read(files, f"{folder}/references.jsonl"))
            }
            attempts: dict[Key, list[Attempt]] = defaultdict(list)
            for attempt in from_lines(Attempt, _read(files, f"{folder}/evidence.jsonl")):
                attempts[attempt.evaluation, attempt.id].append(attempt)
            cases = from_lines(Case, _read(files, f"{folder}/questions.jsonl"))
            grades = from_lines(Grade, _read(files, f"{folder}/grades.jsonl"))
            results = tuple(
                Result(case, references.get(case.query_key or ""), tuple(attempts[case.key]), grade)
                for case, grade in zip(cases, grades, strict=True)
            )
        return Run(outline.header, outline.kind, outline.grading, outline.number, outline.gradings, results)

    def references(self, run_id: str) -> dict[str, Reference]:
        """For each query that any grading has read, the newest rows."""
        files = self._files(run_id)
        with _reading(run_id):
            stored = (_read(files, f"gradings/{each}/references.jsonl") for each in self._grading_ids(files))
            return {
                each.key: each for data in stored for each in from_lines(Reference, data) if each.result.table
            }

    def _append(self, header: Header, files: Mapping[str, bytes], message: str, onto: str | None) -> str:
        ref = RUNS + header.id
        while True:
            tip = self.repository.ref(ref)
            if onto:
                self._check_evidence(header.id, onto)
            # The first commit has no parent: it must push from a shallow clone, and drag no branch along.
            first = {} if tip else {"run.json": to_line(_RunFile(FORMAT, header))}
            commit = self.repository.write_commit({**first, **files}, [tip] if tip else [], message)
            if self.repository.move_ref(ref, commit, old=tip):
                return commit

    def _check_evidence(self, run_id: str, used: str) -> None:
        files = self.repository.stored_files(self._tip(run_id))
        newest = self._grading_ids(files)[-1]
        if files.blob_id(f"gradings/{newest}/evidence.jsonl") != files.blob_id(
            f"gradings/{used}/evidence.jsonl"
        ):
            raise EvalrepoError(f"run {run_id} gained answers in the meantime", fix="Repeat the command.")

    def _tip(self, run_id: str) -> str:
        if tip := self.repository.ref(RUNS + run_id):
            return tip
        raise EvalrepoError(f"there is no run {run_id!r}", fix="`evalrepo runs list` shows the runs.")

    def _files(self, run_id: str) -> Files:
        return self.repository.stored_files(self._tip(run_id))

    def _is_ours(self, run_id: str) -> bool:
        return self.has(run_id) and self.outline(run_id).header.root == self.root

    @staticmethod
    def _grading_ids(files: Files) -> list[str]:
        return [name.rstrip("/") for name in files.names("gradings")]

    @staticmethod
    def _is_frozen(files: Files) -> bool:
        return any(
            from_json(_Mark, _read(files, f"marks/{name}")).mark == "frozen" for name in files.names("marks")
        )


def _read(files: Files, path: str) -> bytes:
    if (data := files.read(path)) is None:
        raise ValueError(f"{path} is missing")
    return data


@contextmanager
def _reading(run_id: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).splitlines()[:3])
        fix = "It is damaged, or was made by a newer evalrepo."
        raise EvalrepoError(f"run {run_id} cannot be read: {cause}", fix=fix) from None
