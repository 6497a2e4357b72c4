"""A run's threads import the readers when they first need them, all at the same time."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from evalrepo import answers

ROOT = Path(answers.__file__).parent


def imported(path):
    for node in ast.parse(path.read_text("utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{each.name}" for each in node.names))


def test_no_reader_imports_itself_by_way_of_others():
    """Python breaks such a cycle between two threads by handing one of them a half-made module."""
    graph = {}
    for path in ROOT.rglob("*.py"):
        name = ".".join(("evalrepo", "answers", *path.relative_to(ROOT).with_suffix("").parts))
        name = name.removesuffix(".__init__")
        graph[name] = {name.rpartition(".")[0], *imported(path)}  # a module needs its package first
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()
