"""A throwaway evaluation repository, and the command that runs it."""

import json
import subprocess
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import shops
from benchmarks.processes import Measurement, clean_environment

EVALREPO = Path(sysconfig.get_path("scripts")) / "evalrepo"
Json = dict[str, Any]


def read_lines(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def json_lines(rows: Iterable[Json]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    command = ["git", "-C", str(root), *arguments]
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, env=clean_environment(), check=True
    ).stdout


@contextmanager
def repository(
    evaluations: dict[str, Json], settings: Json, files: dict[str, bytes] | None = None
) -> Iterator[Path]:
    """Commit the evaluations, production's settings and any other files to a temporary repository."""
    definitions = {f"evaluations/{name}.yaml": tree for name, tree in evaluations.items()}
    definitions["environments/production.yaml"] = {"branch": "main", **settings}
    # JSON is valid YAML, except for its surrogate pairs: hence no ASCII escapes.
    contents = {
        name: json.dumps(tree, indent=1, ensure_ascii=False).encode() for name, tree in definitions.items()
    }
    with TemporaryDirectory(prefix="evalrepo-benchmark-") as folder:
        root = Path(folder)
        for name, content in (contents | (files or {})).items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_bytes(content)
        for arguments in (
            ["init", "--quiet", "--initial-branch=main"],
            ["config", "user.name", "Benchmark"],
            ["config", "user.email", "benchmark@example.com"],
            ["add", "."],
            ["commit", "--quiet", "--message=Add the questions"],
        ):
            git(root, *arguments)
        yield root


def shops_repository(questions: int, url: str, concurrency: int) -> AbstractContextManager[Path]:
    settings = {"agent": {"kind": "http", "url": url}, "concurrency": concurrency}
    return repository(
        {}, settings, {f"evaluations/{shops.EVALUATION}.yaml": shops.evaluation_file(questions)}
    )


def evalrepo(root: Path, *arguments: str) -> list[str]:
    return [str(EVALREPO), "-C", str(root), *arguments]


def check_all_passed(measured: Measurement, questions: int) -> None:
    for output in measured.outputs:
        if f"{questions:,} of {questions:,} passed".encode() not in output:
            raise RuntimeError(f"not every question passed:\n{output[:2000].decode()}")


def run_results(root: Path) -> dict[str, Json]:
    """Run every question and return the results by id, whatever the verdicts."""
    process = subprocess.run(
        evalrepo(root, "run", "--json"), env=clean_environment(), capture_output=True, encoding="utf-8"
    )
    report = json.loads(process.stdout or "{}")
    if "run" not in report:
        raise RuntimeError(f"evalrepo made no run:\n{process.stdout}{process.stderr}")
    return {result["id"]: result for result in report["run"]["results"]}
