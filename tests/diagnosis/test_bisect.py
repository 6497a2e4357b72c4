import pytest

from tests.clones import refs


def history(project, steps):
    """One commit for each letter: the agent passes, fails or is broken."""
    commits = []
    for step in steps:
        project.questions(orders=412)
        project.answers(**{"p": {"orders": 412}, "f": {"orders": 398}, "x": {"other": 1}}[step])
        commits.append(project.commit(f"Step {len(commits)} of {steps}"))
    return commits


def bisect(project, good):
    return project("bisect", "sales/orders", "--good", good, "--json")


@pytest.mark.parametrize(
    ("steps", "suspects"),
    [("pf", [1]), ("pppppfff", [5]), ("pxxxxpff", [6]), ("pfxxxf", [1]), ("ppxxff", [2, 3, 4])],
)
def test_the_first_failing_commit(project, steps, suspects):
    commits = history(project, steps)
    project.answers(orders=1)
    before = project.state(), refs(project)
    done = bisect(project, commits[0])
    assert [each["id"] for each in done.json["suspects"]] == [commits[each] for each in suspects]
    assert done.code == (0 if len(suspects) == 1 else 2)
    assert (done.json["passing"]["answer"], done.json["failing"]["answer"]) == ("412", "398")
    assert (project.state(), refs(project)) == before


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("ff", "fails at the good"),
        ("pp", "passes at the bad"),
        ("xf", "measured at the good"),
        ("px", "measured at the bad"),
        ("p", "is not before"),
    ],
)
def test_both_ends_are_checked(project, steps, words):
    done = bisect(project, history(project, steps)[0])
    assert done.code == 2
    assert words in done.err


def test_a_merge_is_opened_and_todays_question_is_used(project):
    good = history(project, "p")[0]
    project.git("switch", "--create", "side")
    culprit = history(project, "pff")[1]
    project.git("switch", "main")
    project.questions(orders=7)
    project.commit()
    project.git("merge", "--no-edit", "side")
    project.questions(orders=412)
    found = bisect(project, good).json
    assert (found["commit"]["id"], found["commit"]["files"]) == (culprit, ["answers.jsonl"])
    assert [each["id"] for each in found["merges"]] == [project.git("rev-parse", "HEAD")]


def test_a_merge_of_two_passing_sides_is_itself_to_blame(project):
    good = history(project, "p")[0]
    project.git("switch", "--create", "side")
    history(project, "fp")
    project.git("switch", "main")
    project.git("merge", "--no-ff", "--no-commit", "side")
    merge = history(project, "f")[0]
    assert bisect(project, good).json["commit"]["id"] == merge


def test_a_remote_agent_is_not_asked(project, http_agent):
    http_agent(lambda _: "398")
    done = bisect(project, history(project, "pp")[0])
    assert done.code == 2
    assert "nothing in the repository can have changed" in done.err
