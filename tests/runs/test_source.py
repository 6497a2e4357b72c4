import pytest

from tests.project import RECORDED, Project


@pytest.fixture
def staged(project):
    """Production answers 1. The file for staging, and the branch env/staging, answer 2."""
    project.questions(a=1)
    project.answers(a=1)
    project.write("staging.jsonl", '{"id": "a", "answer": "2"}\n')
    project.settings("agent: {path: staging.jsonl}\n", "staging")
    project.commit()
    return project


def observed(done):
    return done.results["a"]["observed"]


@pytest.mark.parametrize(
    ("variables", "environment", "answer"),
    [
        ({}, None, "1"),
        ({"GITHUB_HEAD_REF": "env/staging", "GITHUB_REF_NAME": "7/merge"}, "staging", "2"),
        ({"GITHUB_HEAD_REF": "", "GITHUB_REF_NAME": "main", "GITHUB_REF_TYPE": "branch"}, "production", "1"),
        ({"GITHUB_REF_NAME": "env/staging", "GITHUB_REF_TYPE": "tag"}, None, "1"),
        ({"CI_COMMIT_BRANCH": "env/staging"}, "staging", "2"),
        ({"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "fix/typo"}, None, "1"),
    ],
)
def test_a_detached_checkout_takes_its_branch_from_ci(staged, monkeypatch, variables, environment, answer):
    staged.git("switch", "--detach")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = staged("run", "--json")
    assert (done.run["environment"], observed(done)) == (environment, answer)
    assert done.run["branch"] != "HEAD"


def test_a_target_needs_no_branch_and_keeps_this_gate(staged):
    staged.settings("agent: {path: staging.jsonl}\ngate: {min_pass_rate: 0%}\n", "staging")
    done = staged("run", "--target", "staging", "--json")
    assert (done.code, observed(done), done.run["environment"], done.run["target"]) == (
        1,
        "2",
        "production",
        "staging",
    )


def test_env_takes_tracked_files_from_its_commit_and_untracked_ones_from_the_working_tree(tmp_path):
    outer = Project.create(tmp_path / "a larger répo")
    project = Project(outer.root / "analytics/evals")
    project.questions(a=3)
    project.settings("agent: {kind: python, function: ../agent.py:answer}\n")
    outer.write(
        "analytics/agent.py", "def answer(request):\n    return str(1 + int(open('local/n').read()))\n"
    )
    outer.commit()
    outer.git("branch", "env/staging")
    project.write("local/n", "2")
    outer.replace("analytics/agent.py", "1 +", "50 +")
    before = outer.git("status", "--porcelain")
    done = project.ok("run", "--env", "staging", "--json")
    assert (done.run["environment"], done.run["dirty"], done.run["root"]) == (
        "staging",
        False,
        "analytics/evals",
    )
    assert outer.git("status", "--porcelain") == before
    here = project("run", "--json")
    assert (observed(here), here.run["dirty"]) == ("52", True)


def test_a_branch_is_looked_for_on_the_remote(staged, tmp_path):
    staged.git("branch", "env/staging")
    assert observed(staged.clone(tmp_path / "clone")("run", "--env", "staging", "--json")) == "2"


@pytest.mark.parametrize("name", ["nope", "../main", "--all", "a b"])
def test_an_unknown_environment(staged, name):
    assert (staged("run", f"--env={name}").code, staged("run", f"--target={name}").code) == (2, 2)


def test_a_linked_worktree_runs_its_own_questions_also_from_a_hook(staged, tmp_path, monkeypatch):
    staged.git("worktree", "add", "-b", "fix", tmp_path / "linked")
    linked = Project(tmp_path / "linked")
    linked.questions(a=9)
    index = staged.root / ".git/worktrees/linked/index"
    before = index.read_bytes()
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", str(index.parent))
        hook.setenv("GIT_INDEX_FILE", str(index))
        run = linked("run", "--json").run
        linked.ok("run", "--env", "production")
    assert (run["branch"], run["results"][0]["expected"], index.read_bytes()) == ("fix", "9", before)
    assert run["id"] in staged.ok("runs", "list").out


@pytest.mark.parametrize(
    ("path", "dirty"),
    [
        ("report.json", False),
        ("evaluations/.a.yaml.swp", False),
        ("metrics/new.yaml", True),
        ("staging.jsonl", True),
    ],
)
def test_what_makes_a_run_dirty(staged, path, dirty):
    staged.write(path, "")
    assert staged.ok("run", "--json").run["dirty"] is dirty


def test_converted_line_ends_are_not_a_change(staged):
    staged.git("config", "core.autocrlf", "true")
    staged.settings(RECORDED.replace("\n", "\r\n").encode())
    assert staged.ok("run", "--json").run["dirty"] is False
