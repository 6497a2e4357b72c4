"""Tidying up after a killed git must never take somebody's work for a leftover."""

import pytest

from tests.project import Project

FILE = "evaluations/sales.yaml"


@pytest.fixture
def versions(project):
    for number in (1, 2):
        project.questions(q=number)
        project.commit()
    return project


def test_an_empty_file_is_a_leftover(versions):
    versions.write(FILE, "")
    versions.ok("restore", "sales", "v1")
    assert ("expect: 1" in versions.read(FILE), versions.git("status", "--porcelain")) == (True, "")


def test_work_that_is_only_staged_is_none(versions):
    versions.questions(q=3)
    versions.git("add", FILE)
    versions.questions(q=1)
    assert "uncommitted edits" in versions("restore", "sales", "v1").err
    versions.questions(q=2)
    versions.ok("save")
    assert "expect: 3" in versions.git("show", f":{FILE}")


def test_a_commit_made_apart_has_the_settings_of_this_work_tree(versions, tmp_path):
    Project(tmp_path).write("work.config", "[user]\nemail = work@example.com\n")
    versions.git("config", f"includeIf.gitdir:{versions.root}/.path", tmp_path / "work.config")
    versions.git("config", "extensions.worktreeConfig", "true")
    versions.git("config", "--worktree", "user.name", "At Work")
    versions.git("config", "--worktree", "core.worktree", versions.root)
    versions.hook("pre-commit", f"git rev-parse --show-toplevel > {tmp_path}/top")
    versions.ok("restore", "sales", "v1")
    assert versions.git("log", "-1", "--format=%an %ae") == "At Work work@example.com"
    assert (tmp_path / "top").read_text().strip() != str(versions.root)
