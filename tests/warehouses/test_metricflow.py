import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from evalrepo.evaluations.metric import MetricQuery
from evalrepo.warehouses.database import QueryFailed
from evalrepo.warehouses.metricflow import arguments
from tests.agents.support import eventually
from tests.loopback import Reply, serve
from tests.project import RECORDED

TOOLS = Path(__file__).parents[2] / ".venv-metricflow/bin"
NET = "provider: metricflow, name: net_revenue"


def where(values, adapter="duckdb", name="sale__region"):
    query = MetricQuery(provider="metricflow", name="net", where={name: values})
    return arguments(query.own_metric, query, adapter)[-1].replace("{{ Dimension('sale__region') }}", "x")


@pytest.mark.parametrize(
    ("values", "adapter", "sql"),
    [
        ("a'\\", "duckdb", r"x IN ('a''\')"),
        ("a'\\", "bigquery", r"x IN ('a\'\\')"),
        ([5, True, None], "postgres", "(x IN (5, true) OR x IS NULL)"),
        ("a", "unheard_of", "x IN ('a')"),
    ],
)
def test_values_are_quoted_for_the_dialect(values, adapter, sql):
    assert where(values, adapter) == sql


@pytest.mark.parametrize(
    "given",
    [["{{ 1+1 }}"], ["{% if %}"], ["{# a"], ["a\nb"], ["it's", "unheard_of"], ["a", "duckdb", "x') }}"]],
)
def test_what_would_change_on_the_way_is_refused(given):
    with pytest.raises(QueryFailed):
        where(*given)


@pytest.fixture
def stuck(project, tmp_path):
    """An `mf` that tells its process id in a file, and never ends."""
    pid = tmp_path / "pid"
    project.write("dbt_project.yml", "name: shop")
    project.write("target/manifest.json", '{"metadata": {"adapter_type": "duckdb"}}')
    project.write("mf.sh", f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 600")
    project.settings(RECORDED + "metricflow: {command: [sh, mf.sh], parse: false, timeout: 600}")
    project.questions(a=f"{{metric: {{{NET}}}}}")
    project.answers(a=1)
    return pid


def test_ctrl_c_leaves_no_process(project, stuck):
    with project.start("run") as run:
        eventually(stuck.exists)
        pid = int(stuck.read_text())
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=60)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_the_time_limit_holds(project, stuck):
    project.replace("environments/production.yaml", "600", "0.2")
    done = project("run", "--json")
    assert done.verdicts == {"a": None}
    assert "metricflow.timeout" in done.out


@pytest.fixture
def offline(monkeypatch):
    """`mf` looks for a newer release on each call. A proxy that refuses keeps that on this machine."""
    with serve(lambda _: Reply(status=403)) as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "localhost")
        yield


@pytest.mark.skipif(not (TOOLS / "mf").exists(), reason="MetricFlow is not installed: run `make metricflow`")
def test_a_real_dbt_project(project, offline):
    folder = shutil.copytree(Path(__file__).with_name("dbt_project"), project.root / "dbt")
    subprocess.run([TOOLS / "dbt", "--quiet", "run"], cwd=folder, check=True)
    shutil.rmtree(folder / "target")
    project.settings(f"{RECORDED}metricflow: {{project: dbt, profiles: dbt, command: ['{TOOLS}/mf']}}")
    project.write("metrics/net.yaml", f"{{{NET}}}")
    cases = {
        "noise": ("name: net, end: 2026-01-31, where: {sale__region: EMEA}", "0.3"),
        "quoted": (
            NET + r", start: 2026-01-31, end: 2026-01-31, where: {sale__region: ['Côte d''Or \', null]}",
            "40",
        ),
        "narrow": (
            "name: net, start: 2026-01-10, end: 2026-01-20, by: [sale__region, metric_time__month]",
            {
                "answer": "",
                "table": {
                    "columns": ["r", "m", "n"],
                    "rows": [["EMEA", "2026-01-01", 0.2], [None, "2026-01-01", 500]],
                },
            },
        ),
        "no_rows": (
            "name: net, where: {sale: 99}, by: [sale__region]",
            {"answer": "", "table": {"columns": ["r", "n"], "rows": []}},
        ),
        "nothing": ("name: net, start: 2026-06-01", "0"),
        "misspelt": ("provider: metricflow, name: net_revenu", "1"),
    }
    table = ", type: table"
    project.questions(
        **{name: f"{{metric: {{{block}}}{table * ('by:' in block)}}}" for name, (block, _) in cases.items()}
    )
    project.answers(**{name: answer for name, (_, answer) in cases.items()})
    done = project("run", "--json")
    passed = dict.fromkeys(("noise", "quoted", "narrow"), "pass")
    assert done.verdicts == passed | dict.fromkeys(("no_rows", "nothing", "misspelt"))
    assert "returned no rows" in done.results["no_rows"]["error"]
    assert "NULL" in str(done.results["nothing"])
    assert "does not exactly match" in str(done.results["misspelt"])
    assert "Initiating" not in done.out
    assert "mf query --metrics net_revenue" in done.out
    assert "MetricFlow reaches duckdb" in project.ok("doctor").out
