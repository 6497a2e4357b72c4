from contextlib import contextmanager

import pytest

from tests.project import RECORDED, Project

FILE = "evaluations/sales.yaml"


@pytest.fixture
def base(project):
    project.questions(a=1, b=2)
    project.answers(a=1, b=2, c=3, d=4)
    project.commit()
    return project


@contextmanager
def staging(project):
    project.git("switch", "-c", "env/staging")
    yield
    project.commit("Work in staging")
    project.git("switch", "main")


def merge(project, *flags):
    return project("env", "merge", "staging", "--json", *flags)


def append(project, name, value):
    project.write(
        FILE,
        project.read(FILE)
        + f"  # about {name}\n  - id: {name}\n    question: {name}?\n    expect: {value}\n",
    )


def test_two_appended_questions_merge_and_the_commit_names_the_run(base):
    with staging(base):
        append(base, "c", 3)
    append(base, "d", 4)
    before = base.commit()
    base.write("notes.txt", "staged by someone else")
    base.git("add", "notes.txt")
    preview = merge(base, "--dry-run")
    assert (preview.code, preview.json["outcome"], base.git("rev-parse", "main")) == (
        0,
        "would_merge",
        before,
    )
    done = merge(base)
    assert (done.code, set(done.verdicts)) == (0, set("abcd"))
    assert base.git("log", "-1", "--format=%P").split() == [before, base.git("rev-parse", "env/staging")]
    assert done.run["id"] in base.git("log", "-1", "--format=%B")
    assert base.git("rev-parse", "main^{tree}") == base.git("rev-parse", f"{done.run['commit']}^{{tree}}")
    assert ("# about c" in base.read(FILE), "# about d" in base.read(FILE)) == (True, True)
    assert base.git("status", "--porcelain") == "A  notes.txt"
    assert merge(base).json["outcome"] == "up_to_date"


def test_the_merged_tree_is_what_runs(base):
    with staging(base):
        append(base, "c", 3)
    base.answers(a=1, b=2, c=9)
    before = base.commit()
    base.ok("run", "--env", "staging")
    assert (merge(base).code, base.git("rev-parse", "main")) == (1, before)


def test_it_runs_on_the_environments_agent_under_productions_gate(base):
    base.settings("agent: {url: '${PRODUCTION_URL}'}\n")
    base.commit()
    with staging(base):
        base.write("other.jsonl", '{"id": "a", "answer": "1"}\n{"id": "b", "answer": "9"}\n')
        base.settings("agent: {kind: recorded, path: other.jsonl}\ngate: {min_pass_rate: 0%}\n", "staging")
    done = base("env", "merge", "staging")
    assert done.code == 1
    assert "recorded agent other.jsonl from environments/staging.yaml" in done.out


@pytest.mark.parametrize(
    "weaken",
    [
        lambda project: project.replace(FILE, "tolerance: 0", "tolerance: 5%"),
        lambda project: project.questions(a=1),
        lambda project: project.questions(a=1, b="2\nstatus: trial"),
        lambda project: project.settings(RECORDED + "gate: {min_pass_rate: 10%}\n"),
    ],
)
def test_a_weakened_expectation_needs_a_reason(base, weaken):
    with staging(base):
        weaken(base)
    before = base.state()
    for flags in ((), ("--dry-run",)):
        done = merge(base, *flags)
        assert (done.code, bool(done.json["weakened"]), base.state()) == (1, True, before)
    assert merge(base, "--accept-changes", "The definition changed").code == 0
    assert "Accept-Changes: The definition changed" in base.git("log", "-1", "--format=%(trailers)")


def test_a_reason_on_a_save_counts_and_one_from_before_the_branch_does_not(base):
    base.commit("Earlier\n\nAccept-Changes: an old reason")
    with staging(base):
        base.questions(a=1)
    assert merge(base).code == 1
    base.ok("env", "switch", "staging")
    base.questions(a=1, c=3)
    base.ok("save", "-m", "Replace b", "--accept-changes", "b is obsolete")
    assert [each["reason"] for each in merge(base).json["accepted"]] == ["b is obsolete"]
    assert base.git("log", "-1", "--format=%s", "main").startswith("Merge environment staging")


def test_accepting_a_lower_gate_does_not_apply_it_to_this_merge(base):
    with staging(base):
        base.settings(RECORDED + "gate: {min_pass_rate: 10%}\n")
        base.answers(a=1, b=9)
    assert merge(base, "--accept-changes", "Why not").json["outcome"] == "gate_failed"


def test_conflicts_are_reported_by_question_and_field(base):
    with staging(base):
        base.questions(a=7, b=2)
        base.write("notes.txt", "one")
    base.questions(a=8, b=2)
    base.write("notes.txt", "two")
    base.commit()
    before = base.state()
    done = merge(base)
    assert (done.code, base.state(), base.run_refs()) == (1, before, [])
    assert [(each["path"], each["question"]) for each in done.json["conflicts"]] == [
        (FILE, "a"),
        ("notes.txt", None),
    ]


def test_one_id_added_in_two_places_is_a_conflict_though_the_lines_merge(base):
    with staging(base):
        base.questions(c=3, a=1, b=2)
    base.questions(a=1, b=2, c=4)
    base.commit()
    assert [each["question"] for each in merge(base).json["conflicts"]] == ["c"]


def test_an_edit_follows_a_rename(base):
    with staging(base):
        append(base, "c", 3)
    base.git("mv", FILE, "evaluations/income.yaml")
    base.write(
        "evaluations/income.yaml",
        base.read("evaluations/income.yaml") + "  - {id: d, question: D, expect: 4}\n",
    )
    base.commit()
    assert {each["evaluation"] for each in merge(base).results.values()} == {"income"}
    assert base.git("ls-files", "evaluations") == "evaluations/income.yaml"


def test_an_invalid_merge_or_an_outage_is_exit_2(base):
    with staging(base):
        append(base, "e", 5)
    before = base.state()
    assert (merge(base).code, base.state()) == (2, before)
    base.git("switch", "env/staging")
    append(base, "f", "{metric: {name: gone}}")
    base.commit()
    assert "metrics/gone.yaml" in merge(base).err


@pytest.mark.parametrize("checked_out", ["main", "env/staging"])
def test_a_commit_that_lands_during_the_gate_is_kept(base, http_agent, checked_out):
    landed = []

    def answer(request):
        if not landed:
            landed.append(base.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Urgent"))
            base.git("update-ref", "refs/heads/main", landed[0])
        return str(" abc".index(request.json["id"]))

    http_agent(answer)
    base.settings(base.read("environments/production.yaml") + "concurrency: 1\n")
    base.commit()
    with staging(base):
        append(base, "c", 3)
    base.git("switch", checked_out)
    done = merge(base)
    assert (done.code, base.git("rev-parse", "main"), base.git("status", "--porcelain")) == (2, landed[0], "")


def test_production_in_another_worktree_moves_with_its_files_or_not_at_all(base, tmp_path):
    with staging(base):
        append(base, "c", 3)
    base.git("switch", "env/staging")
    base.git("worktree", "add", tmp_path / "live", "main")
    live = Project(tmp_path / "live")
    live.replace(FILE, "What is a", "What was a")
    before = live.state()
    assert (merge(base).code, live.state()) == (2, before)
    live.git("restore", FILE)
    assert merge(base).code == 0
    assert (live.read(FILE), live.git("status", "--porcelain")) == (base.read(FILE), "")


@pytest.mark.parametrize("hook", ["commit-msg", "pre-merge-commit"])
def test_a_refusing_hook_leaves_production_alone(base, hook):
    with staging(base):
        append(base, "c", 3)
    base.hook(hook, "exit 1")
    before = base.state()
    assert (merge(base).code, base.state()) == (2, before)


def test_a_subfolder_merges_with_the_rest_of_its_repository(project):
    inner = Project(project.root / "analytics/evals")
    inner.settings(RECORDED)
    inner.questions(a=1)
    inner.answers(a=1, c=3, d=4)
    project.commit()
    with staging(project):
        append(inner, "c", 3)
        project.write("models/orders.sql", "select 1")
    append(inner, "d", 4)
    project.commit()
    assert set(merge(inner).verdicts) == set("acd")
    assert project.read("models/orders.sql") == "select 1"


@pytest.mark.parametrize("diverged", [False, True])
def test_a_protected_production_gets_a_pull_request(base, tmp_path, diverged):
    base.settings(RECORDED + "protected: true\n")
    base.commit()
    clone = base.clone(tmp_path / "clone")
    address = "git@github.com:shop/evals.git"
    clone.git("config", f"url.{base.root.as_uri()}.insteadOf", address)
    clone.git("remote", "set-url", "origin", address)
    with staging(clone):
        clone.replace(FILE, "tolerance: 0", "tolerance: 1%")
        append(clone, "c", 3)
    if diverged:
        append(base, "d", 4)
        base.commit()
    before = clone.git("rev-parse", "main"), base.git("rev-parse", "main")
    assert (merge(clone).code, base.git("branch", "--list", "env/*")) == (1, "")
    done = merge(clone, "--accept-changes", "Rounding")
    assert (done.code, done.json["outcome"], "d" in done.verdicts) == (0, "pushed", diverged)
    assert done.json["link"].startswith("https://github.com/shop/evals/compare/main...env")
    assert (clone.git("rev-parse", "main"), base.git("rev-parse", "main")) == before
    assert "Accept-Changes: Rounding" in base.git("log", "-1", "--format=%B", "env/staging")
    base.git("merge", "--no-edit", "env/staging")


@pytest.mark.parametrize("named", ["other", "nowhere"])
def test_an_environment_cannot_say_which_branch_is_production(base, named):
    base.git("branch", "other")
    start = base.git("rev-parse", "main")
    with staging(base):
        base.settings(RECORDED + f"branch: {named}\n")
    base.git("switch", "env/staging")
    assert merge(base).json["outcome"] == "weakened"
    assert merge(base, "--accept-changes", "We are moving").code == 0
    assert (base.git("rev-parse", "other"), base.git("rev-parse", "main^")) == (start, start)


def test_a_protection_that_has_only_been_fetched_counts(base, tmp_path):
    clone = base.clone(tmp_path / "clone")
    with staging(clone):
        append(clone, "c", 3)
    base.settings(RECORDED + "protected: true\n")
    base.commit()
    clone.git("fetch")
    assert merge(clone).json["outcome"] == "pushed"


def test_one_sides_value_is_not_given_the_other_sides_scale(base):
    with staging(base):
        base.questions(a=1, b="{value: 2, scale: thousands}")
    base.questions(a=1, b=2000)
    base.commit()
    assert [each["field"] for each in merge(base).json["conflicts"]] == ["expect.scale"]
