import pytest

from evalrepo.git.repository import Repository
from evalrepo.versions.history import resolve_version
from tests.project import Project

FILE = "evaluations/sales.yaml"


@pytest.fixture
def saved(project):
    """Three versions, and a commit that is none."""
    for value in (1, 2, 3):
        project.questions(a=value, b=10)
        project.commit(f"Expect {value}")
    project.write("notes.txt", "x")
    project.commit("Notes")
    return project


def versions(project, *arguments):
    return project.ok("history", *(arguments or ["sales"]), "--json").json["versions"]


def words(entry):
    return [change["words"] for change in entry["changes"]]


def expected(project, name):
    return project.ok("show", name, "--json").json["evaluation"]["questions"][0]["expect"]["value"]


def blamed(project, name="sales"):
    return {each["id"]: each["message"] for each in project.ok("blame", name, "--json").json["questions"]}


def branch(project, name, message, **expects):
    project.git("switch", "--quiet", "--create", name)
    project.questions(**expects)
    project.commit(message, "--author", "Zoë <z@example.com>")
    project.git("switch", "--quiet", "main")


def test_history_lists_versions_whatever_the_git_settings(saved):
    for setting in ("log.showSignature", "diff.relative", "log.follow", "diff.noprefix"):
        saved.git("config", setting, "true")
    (saved.root / FILE).chmod(0o755)
    saved.commit("Only the mode")
    assert [(each["number"], each["message"], words(each)) for each in versions(saved)] == [
        (3, "Expect 3", ["a: expected 2 → 3"]),
        (2, "Expect 2", ["a: expected 1 → 2"]),
        (1, "Expect 1", ["added, with 2 questions"]),
    ]
    assert f"v3  {saved.git('rev-parse', 'HEAD~2')[:8]}" in saved.ok("history", FILE).out


def test_renames_of_the_file_and_the_root_are_followed(saved):
    saved.git("tag", "before")
    saved.git("mv", FILE, "evaluations/café.yml")
    saved.commit("Rename")
    (saved.root / "my évals").mkdir()
    saved.git("mv", "evaluations", "environments", "my évals")
    saved.commit("Move")
    moved = Project(saved.root / "my évals")
    found = versions(moved, "café")
    assert [*map(words, found[:2])] == [["moved from evaluations/café.yml"], ["renamed from sales"]]
    assert (len(found), expected(moved, "café@v1"), expected(moved, "café@before")) == (5, "1", "3")
    assert blamed(moved, "café") == {"a": "Expect 3", "b": "Expect 1"}
    assert words(moved.ok("diff", "café@v1", "--json").json) == ["a: expected 1 → 3"]


def test_a_merge_shows_the_original_saves_and_authors(saved):
    branch(saved, "env/staging", "Late orders", a=3, b=11)
    assert versions(saved, "sales", "--env", "staging")[0]["number"] == 4
    saved.git("merge", "--no-ff", "--message", "Merge", "env/staging")
    merge = versions(saved)[0]
    assert (merge["number"], merge["message"]) == (4, "Merge")
    assert [(each["author"], words(each)) for each in merge["saves"]] == [("Zoë", ["b: expected 10 → 11"])]
    assert blamed(saved) == {"a": "Expect 3", "b": "Late orders"}
    assert "Zoë  Late orders" in saved.ok("blame", "sales").out


def test_a_merge_that_writes_a_new_value_is_its_author(saved):
    branch(saved, "other", "Eleven", a=3, b=11)
    saved.git("merge", "--no-ff", "--no-commit", "other")
    saved.questions(a=3, b=12)
    saved.commit("Merge")
    assert blamed(saved)["b"] == "Merge"


def test_blame_sees_metrics_and_edits_but_not_rewording_or_repairs(project):
    project.write("metrics/net.yaml", "table: orders\nmeasure: sum(net)\n")
    project.questions(a="{metric: {name: net}}", b=1, c=1)
    project.commit("First")
    project.replace("metrics/net.yaml", "net", "gross")
    project.commit("Gross")
    text = project.read(FILE)
    project.write(FILE, "questions: [")
    project.commit("Break")
    project.write(FILE, text.replace("What is", "And"))
    project.commit("Mend")
    project.replace(FILE, "expect: 1", "expect: 2")
    assert blamed(project) == {"a": "Gross", "b": None, "c": "First"}
    assert "not committed yet" in project.ok("blame", "sales").out
    assert project.ok("show", "sales@v2", "--raw").out == "questions: ["
    assert project("show", "sales@v2").code == 2

    catalog = resolve_version(repository := Repository.open(project.root), "sales", "v1").catalog(repository)
    assert catalog.evaluation("sales").cases[0].metric.measure == "sum(net)"


def test_a_deleted_evaluation_keeps_its_versions(saved):
    (saved.root / FILE).unlink()
    saved.commit("Delete")
    assert [each["deleted"] for each in versions(saved)] == [True, False, False, False]
    assert expected(saved, "sales@v3") == "3"
    assert "deleted sales. Name the one before it, v3" in saved("show", "sales@v4").err


def test_a_version_has_many_names(saved):
    saved.git("tag", "--annotate", "--message", "Release", "v9", "HEAD~2")
    branch(saved, "env/staging", "Four", a=4)
    names = ("v1", saved.git("rev-parse", "--short", "HEAD~2"), "tags/v9", "production", "staging")
    assert [expected(saved, f"sales@{name}") for name in names] == ["1", "2", "2", "3", "4"]
    assert "tags/v9" in saved("show", "sales@v9").err


@pytest.mark.parametrize(
    "arguments",
    [
        *(("show", f"sales@{version}") for version in ("v0", "v4", "", "nope", "--all", "../x")),
        *(
            (command, "--", name)
            for command in ("history", "blame", "diff", "show")
            for name in ("../x", "--all", "sale", "*", "../x@v1")
        ),
        ("diff", "a", "b", "c"),
        ("diff", "sales", "production"),
        ("diff", "--env", "nope"),
        ("diff", "--json", "--markdown"),
    ],
)
def test_bad_names_are_refused(saved, arguments):
    assert saved(*arguments).code == 2


def test_a_shallow_clone_says_so_and_counts_nothing(saved, tmp_path):
    clone = saved.clone(tmp_path / "clone", "--depth", "3")
    assert [(each["number"], each["changes"] is None) for each in versions(clone)] == [
        (None, False),
        (None, True),
    ]
    assert "cut short" in clone.ok("history", "sales").out
    assert "(or earlier)" in clone.ok("blame", "sales").out
    assert "shallow" in clone("show", "sales@v1").err
    assert expected(clone, f"sales@{clone.git('rev-parse', 'HEAD~2')}") == "2"


def test_a_detached_linked_worktree_has_its_own_line(saved, tmp_path):
    saved.git("worktree", "add", "--detach", tmp_path / "linked", "HEAD~2")
    linked = Project(tmp_path / "linked")
    assert (len(versions(linked)), blamed(linked)["a"]) == (2, "Expect 2")


def test_another_root_makes_no_versions(saved):
    inner = Project(saved.root / "analytics/evals")
    inner.questions(a=7)
    saved.commit("Inner")
    saved.questions(a=8)
    saved.commit("Outer")
    assert [each["message"] for each in versions(inner)] == ["Inner"]


def test_before_the_first_commit(project):
    project.questions(a=1)
    assert (versions(project), blamed(project)) == ([], {"a": None})
    assert "added, with 1 question" in project.ok("diff").out
    assert "no saved version" in project("show", "sales@v1").err


def test_a_root_in_a_subfolder_counts_its_saves_and_no_other_commit(saved):
    inner = Project(saved.root / "analytics/evals")
    for value in (7, 8):
        inner.questions(a=value)
        inner.ok("save", "-m", f"Expect {value}")
        saved.write("analytics/model.sql", f"select {value}")
        saved.commit("Change the model")
    assert [each["message"] for each in versions(inner)] == ["Expect 8", "Expect 7"]


def test_line_ends_that_git_converts_are_no_change(saved):
    saved.git("config", "core.autocrlf", "true")
    (saved.root / FILE).unlink()
    saved.git("checkout", "--", FILE)
    assert "\r\n" in saved.ok("show", "sales", "--raw").out
    assert saved.ok("diff", "--json").json["changes"] == []
    assert blamed(saved)["a"] == "Expect 3"


def test_what_diff_compares(saved):
    branch(saved, "env/staging", "Eleven", a=3, b=11)
    saved.questions(a=4, b=10)
    saved.commit("Four")
    saved.questions(a=5, b=10)
    for arguments, changes in {
        "": ["a: expected 4 → 5"],
        "sales": ["a: expected 4 → 5"],
        "production": ["a: expected 4 → 5"],
        "sales@v1": ["a: expected 1 → 5"],
        "sales@v1 sales@v3": ["a: expected 1 → 3"],
        "production staging": ["a: expected 4 → 3", "b: expected 10 → 11"],
        "staging": ["b: expected 10 → 11"],
        "sales --env staging": ["b: expected 10 → 11"],
    }.items():
        assert words(saved.ok("diff", *arguments.split(), "--json").json) == changes, arguments
    assert "[weakened: the trusted value changed]" in saved.ok("diff").out
    assert (
        "| sales | a: expected 4 → 5 | **the trusted value changed** |" in saved.ok("diff", "--markdown").out
    )


def test_a_long_history_lists_each_version_once(project):
    for value in range(1, 22):
        project.questions(a=value, b=1)
        project.commit(str(value))
    assert [(each["number"], each["message"]) for each in versions(project)] == [
        (n, str(n)) for n in range(21, 0, -1)
    ]
    assert blamed(project) == {"a": "21", "b": "1"}


@pytest.mark.parametrize("command", [("history", "sales"), ("show", "sales@v1"), ("blame", "sales")])
def test_a_history_that_git_cannot_read_to_its_end_is_an_error(saved, command):
    for value in (4, 5):
        saved.questions(a=value, b=10)
        saved.commit()
    lost = saved.git("rev-parse", "HEAD~5^{tree}")
    (saved.root / ".git/objects" / lost[:2] / lost[2:]).unlink()
    done = saved(*command)
    assert (done.code, done.out, "git rev-list failed" in done.err) == (2, "", True), done.text
