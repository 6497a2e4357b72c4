import shlex
import subprocess
import sys

import pytest

from tests.project import Project

FILE = "evaluations/sales.yaml"
HEAD = "questions:\n"


def question(name, value=1):
    return f"  # On {name}.\n  - id: {name}\n    question: What is {name}?\n    expect: {value}\n"


A, B, C = map(question, "abc")


@pytest.fixture
def evals(project):
    """An evaluation repository in a subfolder with awkward characters."""
    project.ok("init", "our team's/evals é")
    return Project(project.root / "our team's/evals é")


def diverge(evals, base, ours, theirs, encoding="utf-8"):
    evals.write(FILE, (HEAD + base).encode(encoding))
    evals.commit()
    for switch, text in ((("--create", "other"), theirs), (("main",), ours)):
        evals.git("switch", *switch)
        evals.write(FILE, (HEAD + text).encode(encoding))
        evals.commit(switch[-1])


def join(evals, verb="merge"):
    return subprocess.run(["git", "-C", evals.root, verb, "other"], capture_output=True, text=True)


@pytest.mark.parametrize(("verb", "result"), [("merge", A + B + C), ("rebase", A + C + B)])
def test_git_joins_two_appended_questions(evals, verb, result):
    diverge(evals, A, A + B, A + C)
    assert (join(evals, verb).returncode, evals.read(FILE)) == (0, HEAD + result)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize(
    ("ours", "theirs", "name"),
    [
        (question("a", 398) + B, question("a", 400) + B, "a"),
        (question("d", 398) + A + B, A + B + question("d", 400), "d"),  # the lines alone would merge
    ],
    ids=["one field", "one id"],
)
def test_a_conflict_is_named_and_marked_with_both_sides(evals, ours, theirs, name, encoding):
    diverge(evals, A + B, ours, theirs, encoding)
    done, left = join(evals), (evals.root / FILE).read_bytes()
    assert done.returncode == 1
    assert f"sales.yaml: {name}: expect.value: " in done.stderr
    assert all(part in left for part in (b"<<<<<<< ours", "398".encode(encoding), "400".encode(encoding)))


@pytest.mark.parametrize(("ours", "code"), [(question("a", 2) + B, 0), (A + B + question("d"), 1)])
@pytest.mark.parametrize(
    "gone", ["/moved/python", f"{shlex.quote(sys.executable)} -I -S"], ids=["moved", "uninstalled"]
)
def test_without_evalrepo_git_merges_the_lines(evals, gone, ours, code):
    command = evals.git("config", "merge.evalrepo.driver")
    evals.git("config", "merge.evalrepo.driver", command.replace(shlex.quote(sys.executable), gone))
    diverge(evals, A + B, ours, A + B + C)
    assert (join(evals).returncode, "<<<<<<<" in evals.read(FILE)) == (code, bool(code))
    assert "id: c" in evals.read(FILE)


def test_a_file_in_the_repository_cannot_stand_in_for_evalrepo(project, evals):
    project.write("evalrepo.py", "")
    diverge(evals, A, A + B, A + C)
    assert (join(evals).returncode, evals.read(FILE)) == (0, HEAD + A + B + C)
