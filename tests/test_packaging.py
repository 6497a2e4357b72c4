"""What other tools take from this repository."""

import shlex
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_typed_and_holds_what_init_copies(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        assert set(archive.namelist()) >= {
            "evalrepo/py.typed",
            "evalrepo/app/example.yaml",
            "evalrepo/demo_repository/environments/production.yaml",
        }


@pytest.mark.parametrize("content", [None, "table: orders\n"], ids=["deleted", "changed"])
def test_the_pre_commit_hook_sees_a_commit_that_only_breaks_a_metric(content, project):
    (hook,) = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    assert (hook["always_run"], hook["pass_filenames"]) == (True, False)
    program, *arguments = shlex.split(hook["entry"])
    assert program == "evalrepo"
    project.questions(orders="{metric: {name: orders}}")
    project.write("metrics/orders.yaml", "table: orders\nmeasure: count(*)\n")
    project.ok(*arguments)
    if content:
        project.write("metrics/orders.yaml", content)
    else:
        (project.root / "metrics/orders.yaml").unlink()
    assert project(*arguments).code == 2
