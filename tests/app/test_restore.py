import pytest

from tests.project import RECORDED, Project

FILE = "evaluations/sales.yaml"
FIRST = (
    "\ufeff# Signed off\r\nquestions:\r\n  - id: a  # first\r\n    question: A?\r\n    expect: $1\r\n"
    "  - id: b\r\n    question: B?\r\n    expect: $2\r\n"
)
SECOND = FIRST.replace("$1", "$5").replace("$2", "$6")


@pytest.fixture
def changed(project):
    project.answers(a=1, b=2)
    for text in (FIRST, SECOND):
        project.write(FILE, text.encode())
        project.commit()
    return project


def test_the_exact_bytes_come_back_as_a_new_commit(changed):
    changed.write("notes.txt", "staged by someone else")
    changed.git("add", "notes.txt")
    changed.ok("restore", "sales", "v1")
    assert (changed.read(FILE), changed.git("rev-list", "--count", "HEAD")) == (FIRST, "3")
    assert changed.git("rev-parse", f"HEAD:{FILE}") == changed.git("rev-parse", f"HEAD~2:{FILE}")
    assert changed.git("status", "--porcelain") == "A  notes.txt"
    assert changed.ok("restore", "sales", "v1", "--json").json["commit"] is None


def test_one_question_comes_back_and_the_other_lines_stay(changed):
    changed.ok("restore", "sales", "v1", "--question", "a")
    assert changed.read(FILE) == FIRST.replace("$2", "$6")
    assert changed("restore", "sales", "v1", "--question", "z").code == 2


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize(("version", "text"), [("v1", FIRST), ("v2", SECOND)])
def test_a_deleted_evaluation_comes_back(changed, committed, version, text):
    (changed.root / FILE).unlink()
    if committed:
        (changed.root / "evaluations").rmdir()
        changed.commit()
    changed.ok("restore", "sales", version)
    assert (changed.read(FILE), changed.git("status", "--porcelain")) == (text, "")


def test_a_renamed_evaluation_is_restored_under_todays_name(changed):
    changed.git("mv", FILE, "evaluations/income.yaml")
    changed.commit()
    changed.ok("restore", "income", "v1")
    assert (changed.read("evaluations/income.yaml"), (changed.root / FILE).exists()) == (FIRST, False)


def test_it_says_what_became_of_the_metrics(project):
    for name in ("gross", "net"):
        project.write(f"metrics/{name}.yaml", f"table: orders\nmeasure: sum({name})\n")
    project.questions(a="{metric: {name: gross}}", b="{metric: {name: net}}")
    project.commit()
    project.questions(a=1)
    project.replace("metrics/gross.yaml", "sum", "avg")
    (project.root / "metrics/net.yaml").unlink()
    project.commit()
    out = project.ok("restore", "sales", "v1").out
    assert "gross has changed since" in out
    assert "net had been deleted" in out
    project.ok("validate")


@pytest.mark.parametrize("command", [("restore", "sales", "v1"), ("archive", "sales")])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda project: project.replace(FILE, "A?", "Edited?"), "uncommitted edits"),
        (lambda project: project.hook("pre-commit", "echo no thanks >&2; exit 1"), "no thanks"),
        (lambda project: project.hook("pre-commit", f"echo '#' >> {FILE}; git add {FILE}"), "hook changed"),
        (lambda project: project.settings(RECORDED + "protected: true\n"), "env create"),
    ],
)
def test_a_refusal_changes_nothing(changed, command, spoil, words):
    spoil(changed)
    before = changed.state()
    done = changed(*command)
    assert (done.code, changed.state()) == (2, before)
    assert words in done.err


def test_another_environment_is_changed_without_touching_this_checkout(changed, tmp_path):
    changed.git("worktree", "add", "-b", "env/near", tmp_path / "near")
    changed.ok("env", "create", "far")
    for name in ("near", "far"):
        changed.ok("restore", "sales", "v1", "--env", name)
        assert changed.git("rev-parse", f"env/{name}:{FILE}") == changed.git("rev-parse", f"main~:{FILE}")
    near = Project(tmp_path / "near")
    assert (changed.read(FILE), near.read(FILE), near.git("status", "--porcelain")) == (SECOND, FIRST, "")


def test_archiving_keeps_the_file_and_its_runs(changed):
    changed("run")
    changed.ok("archive", "sales")
    assert changed.read(FILE).replace("archived: true\r\n", "") == SECOND
    assert (changed.ok("list", "--json").json["evaluations"], changed("run").code) == ([], 2)
    assert "sales" in changed.ok("list", "--archived").out
    assert len(changed.ok("runs", "list", "--json").json["runs"]) == 1
    assert changed.ok("archive", "sales", "--json").json["commit"] is None
    changed.ok("unarchive", "sales")
    assert changed.read(FILE) == SECOND


def test_a_run_of_a_version_is_frozen_to_it(changed):
    run = changed.ok("run", "sales@v1", "--json").run
    assert (run["kind"], run["scope"]["evaluations"]) == (
        "frozen",
        [f"sales@{changed.git('rev-parse', 'HEAD~')}"],
    )
    assert [
        changed(*command).code
        for command in (("regrade", "latest"), ("run", "sales@v9"), ("run", "sales@v1", "sales"))
    ] == [2, 2, 2]
