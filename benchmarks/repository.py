"""A throwaway evaluation repository, and the command that runs it."""

import json
import os
import subprocess
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

EVALREPO = Path(sysconfig.get_path("scripts")) / "evalrepo"
Json = dict[str, Any]


def read_lines(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def json_lines(rows: Iterable[Json]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def clean_environment() -> dict[str, str]:
    """Keep the user's git settings out, and loopback requests away from any proxy.

    Bytecode is cached, as it is in any installed package; else each start would compile the source.
    """
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONDONTWRITE"))
    }
    return kept | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "no_proxy": "127.0.0.1"}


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
            subprocess.run(["git", *arguments], cwd=root, env=clean_environment(), check=True)
        yield root


def run_command(root: Path) -> list[str]:
    return [str(EVALREPO), "-C", str(root), "run", "--json"]


def run_results(root: Path) -> dict[str, Json]:
    """Run every question and return the results by id, whatever the verdicts."""
    process = subprocess.run(
        run_command(root), env=clean_environment(), capture_output=True, encoding="utf-8"
    )
    report = json.loads(process.stdout or "{}")
    if "run" not in report:
        raise RuntimeError(f"evalrepo made no run:\n{process.stdout}{process.stderr}")
    return {result["id"]: result for result in report["run"]["results"]}
