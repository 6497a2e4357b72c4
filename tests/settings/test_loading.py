import pytest

from evalrepo.evaluations.catalog import Catalog
from evalrepo.files import FolderFiles


def settings_of(project, environment=None):
    return Catalog(FolderFiles(project.root)).settings(environment)


@pytest.mark.parametrize("value", [None, ""])
def test_a_fork_without_secrets_validates_and_does_not_run(project, monkeypatch, value):
    if value is not None:
        monkeypatch.setenv("AGENT_URL", value)
    project.settings("agent:\n  url: ${AGENT_URL}\n  timeout: ${AGENT_TIMEOUT}\n")
    project.questions(q=1)
    project.ok("validate")
    done = project("run")
    assert (done.code, project.run_refs()) == (2, [])
    assert "environments/production.yaml:2:8: error: the variable AGENT_URL is not set" in done.err
    assert "AGENT_TIMEOUT" in done.err


def test_a_variable_is_needed_only_when_it_is_used(project):
    project.settings(
        "agent: {kind: recorded, path: '${AGENT_FILE:-answers.jsonl}'}\nwarehouse: {url: '${WAREHOUSE_URL}'}\n"
    )
    project.questions(q=1)
    project.answers(q=1)
    project.ok("run")


def test_an_expanded_value_is_checked(project, monkeypatch):
    monkeypatch.setenv("AGENT_WIDTH", "many")
    project.settings("agent: {kind: recorded, path: answers.jsonl}\nconcurrency: ${AGENT_WIDTH}\n")
    project.questions(q=1)
    assert "production.yaml:2:14: error: `concurrency` must be a whole number" in project("run").err


@pytest.mark.parametrize(
    ("overlay", "key", "merged"),
    [
        ("agent: {timeout: 5}", "agent", {"url": "http://a", "headers": {"A": "1"}, "timeout": "5"}),
        ("agent: {headers: {A: null, B: '2'}}", "agent", {"url": "http://a", "headers": {"B": "2"}}),
        ("agent: {kind: recorded, path: p}", "agent", {"kind": "recorded", "path": "p"}),
        ("warehouse: {files: a.csv}", "warehouse", {"files": "a.csv"}),
        ("warehouse: {url: 'sqlite:///b'}", "warehouse", {"url": "sqlite:///b", "setup": "s"}),
        ("secrets: [B]", "secrets", ["A", "B"]),
    ],
)
def test_an_environments_file_is_merged_over_productions(project, overlay, key, merged):
    project.settings(
        "agent: {url: 'http://a', headers: {A: '1'}}\nwarehouse: {url: 'sqlite:///a', setup: s}\nsecrets: A\n"
    )
    project.settings(overlay, "staging")
    assert settings_of(project, "staging").tree[key] == merged
    assert settings_of(project).tree[key] != merged
