"""Many stored runs, made quickly: earlier copies of one real run."""

from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.repository import git

RUNS = "refs/evalrepo/runs/"


def add_copies(root: Path, count: int) -> None:
    """Of the oldest run, a minute apart. Each has a loose ref, as a run that was made here has."""
    ref = git(root, "for-each-ref", "--count=1", "--format=%(refname)", RUNS).decode().strip()
    run_id = ref.removeprefix(RUNS)
    entries = [line.split(maxsplit=3)[2:] for line in git(root, "ls-tree", "-r", ref).decode().splitlines()]
    named = {
        path: git(root, "cat-file", "blob", blob).decode() for blob, path in entries if path.endswith(".json")
    }
    started, stream = datetime.strptime(run_id[:15], "%Y%m%d-%H%M%S"), []
    for number in range(1, count + 1):
        copy = f"{started - timedelta(minutes=number):%Y%m%d-%H%M%S}{run_id[15:]}"
        stream.append(
            f"commit {RUNS}{copy}\ncommitter Benchmark <benchmark@example.com> 0 +0000\ndata 3\nRun\n"
        )
        for blob, path in entries:
            stream.append(f"M 100644 {'inline' if path in named else blob} {path.replace(run_id, copy)}\n")
            if path in named:
                stream.append(f"data <<END\n{named[path].replace(run_id, copy)}END\n")
    git(root, "fast-import", "--quiet", stdin="".join(stream).encode())
