import pytest

from tests.project import RECORDED, Project

FILE = "evaluations/sales.yaml"
METRIC = "table: orders\nmeasure: sum(gross)\n"


@pytest.fixture
def edited(project):
    project.questions(a=1)
    project.questions("stock", b=2)
    project.commit()
    project.questions(a=3)
    return project


def committed(project):
    return project.git("-c", "core.quotePath=false", "show", "--name-only", "--format=").splitlines()


def test_one_save_is_one_version_of_just_that_evaluation(edited):
    edited.questions("stock", b=4)
    edited.write("notes.txt", "staged by someone else")
    edited.git("add", "notes.txt")
    saved = edited.ok("save", "sales", "-m", "#12 was refunded", "--json").json
    assert (committed(edited), saved["left"]) == ([FILE], ["evaluations/stock.yaml"])
    assert edited.git("log", "-1", "--format=%s") == "#12 was refunded"
    assert edited.git("status", "--porcelain") == " M evaluations/stock.yaml\nA  notes.txt"
    assert edited.ok("save", "sales", "-m", "Again", "--json").json["commit"] is None
    assert edited.git("rev-parse", "HEAD") == saved["commit"]


def test_with_no_id_it_takes_new_changed_and_deleted_evaluations(edited):
    (edited.root / "evaluations/stock.yaml").unlink()
    edited.questions("café", c=1)
    edited.settings(RECORDED + "concurrency: 2\n")
    edited.ok("save")
    assert edited.git("status", "--porcelain") == " M environments/production.yaml"
    edited.ok("save", "environments/production.yaml")
    assert edited.git("status", "--porcelain") == ""


def test_a_new_metric_comes_with_its_evaluation_and_a_changed_one_does_not(edited):
    edited.write("metrics/gross.yaml", METRIC)
    edited.questions(a="{metric: {name: gross}}")
    edited.ok("save", "sales", "-m", "Use the metric")
    assert committed(edited) == [FILE, "metrics/gross.yaml"]
    edited.replace("metrics/gross.yaml", "sum", "avg")
    edited.replace(FILE, "What is", "What was")
    assert "metrics/gross.yaml" in edited.ok("save", "sales", "-m", "Reword").out
    assert committed(edited) == [FILE]


def test_the_first_commit_in_a_subfolder_with_spaces(project):
    inner = Project(project.root / "données 1/evals")
    inner.questions(a=1)
    inner.ok("save", "sales", "-m", "First", "--accept-changes", "New\ndata")
    assert committed(project) == [f"données 1/evals/{FILE}"]
    assert project.git("log", "--format=%(trailers:key=Accept-Changes,valueonly)") == "New data"


def test_converted_line_ends_make_no_version(edited):
    edited.commit()
    edited.git("config", "core.autocrlf", "true")
    edited.write(FILE, edited.read(FILE).replace("\n", "\r\n").encode())
    assert edited.ok("save", "-m", "Nothing", "--json").json["commit"] is None


def start_merge(project):
    project.write(".git/MERGE_HEAD", project.git("rev-parse", "HEAD"))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda project: project.questions(a="{tolerence: 1}"), "unknown key"),
        (lambda project: project.hook("pre-commit", "echo no thanks >&2; exit 1"), "no thanks"),
        (lambda project: project.git("switch", "--detach"), "detached"),
        (start_merge, "merge is in progress"),
        (lambda project: (project.root / ".git/rebase-merge").mkdir(), "rebase is in progress"),
        (lambda project: project.git("config", "user.name", ""), "who you are"),
        (lambda project: project.settings(RECORDED + "protected: true\n"), "env create"),
    ],
)
def test_a_refused_save_changes_nothing(edited, spoil, words):
    edited.questions("fresh", c=1)
    spoil(edited)
    before = edited.state()
    done = edited("save", "-m", "Try")
    assert (done.code, edited.state()) == (2, before)
    assert words in done.err


@pytest.mark.parametrize("name", ["../sales", "--all", "nope", "evaluations/../../x.yaml", "*"])
def test_a_bad_name_is_refused(edited, name):
    before = edited.state()
    assert (edited("save", "-m", "Try", "--", name).code, edited.state()) == (2, before)
