"""Writers at the same time: each change is kept, or is refused in so many words."""

import shutil
import threading

import pytest

from evalrepo.app import questions
from evalrepo.app.editing import Destination, apply_change
from evalrepo.app.project import Project
from evalrepo.errors import EvalrepoError
from tests.faults.forks import Fork


def statuses(project):
    return {each["id"]: each["status"] for each in project.ok("list", "sales", "--json").json["questions"]}


def at_once(project, commands):
    return [fork.wait() for fork in [Fork(project, *words, "--json") for words in commands]]


@pytest.mark.parametrize("exists", [True, False])
def test_questions_added_at_once_are_all_kept_with_ids_of_their_own(project, exists):
    if exists:
        project.questions(q=5)
    done = at_once(project, [("add", "sales", "--question", "Orders?", "--value", str(n)) for n in range(6)])

    assert [each.code for each in done] == [0] * 6
    listed = {each["id"]: each for each in project.ok("list", "sales", "--json").json["questions"]}
    assert [listed[each.json["id"]]["expect"]["value"] for each in done] == [*"012345"]
    assert len(listed) == 6 + exists


def test_of_those_who_want_one_id_all_but_one_are_refused(project):
    project.questions(q=5)
    add = ("add", "sales", "--question", "Orders?", "--id", "mine", "--value")
    done = at_once(project, [(*add, str(n)) for n in range(4)])

    assert sorted(each.code for each in done) == [0, 2, 2, 2]
    assert all("is taken" in each.err for each in done if each.code)
    kept = project.ok("list", "sales", "--search", "mine", "--json").json["questions"]
    assert [each["expect"]["value"] for each in kept] == [str(n) for n in range(4) if not done[n].code]


@pytest.mark.parametrize("in_git", [True, False])
def test_reviews_imports_and_additions_at_once_are_all_kept(project, in_git):
    project.questions(x=1, y=2, z=3)
    if not in_git:
        shutil.rmtree(project.root / ".git")
    commands = []
    for name in "xyz":
        project.write(f"{name}.csv", f"id,question,expected\nsheet-{name},What is in {name}?,7\n")
        commands += [
            ("review", f"sales/{name}", "--to", "golden"),
            ("import", f"{name}.csv", "--id", "sales"),
            ("add", "sales", "--question", f"Added {name}?", "--value", "1", "--no-preview"),
        ]

    assert [each.code for each in at_once(project, commands)] == [0] * 9
    new = [f"{kind}-{name}" for kind in ("sheet", "added") for name in "xyz"]
    assert statuses(project) == dict.fromkeys("xyz", "golden") | dict.fromkeys(new, "approved")


def add_from_another_thread(project):
    """It would wait for the lock, if this thread held it."""
    draft = {"id": "orders", "question": "Theirs?", "expect": "1"}
    arguments = Project(project.root), Destination(), "sales", draft
    (thread := threading.Thread(target=questions.add_question, args=arguments)).start()
    thread.join()


def test_a_preview_holds_up_no_other_writer(project, monkeypatch):
    project.questions(q=5)
    monkeypatch.setattr(questions, "preview_answer", lambda *_: add_from_another_thread(project))

    assert (
        project.ok("add", "sales", "--question", "Orders?", "--value", "2", "--json").json["id"] == "orders-2"
    )
    assert list(statuses(project)) == ["q", "orders", "orders-2"]


def test_a_person_who_is_choosing_holds_up_no_other_writer(project):
    project.questions(q="5\nstatus: pending")

    def choose(cases, _):
        add_from_another_thread(project)
        return {case.key: "golden" for case in cases}

    questions.review_questions(Project(project.root), Destination(), questions.ReviewRequest(), choose)
    assert statuses(project) == {"q": "golden", "orders": "approved"}


def test_what_an_editor_saves_in_the_meantime_is_not_overwritten(project):
    project.questions(q=5)

    def change(catalog):
        data = catalog.files.read("evaluations/sales.yaml")
        project.questions(typed=6)
        return {"evaluations/sales.yaml": data + b"name: Sales\n"}

    with pytest.raises(EvalrepoError, match="edited in the meantime"):
        apply_change(Project(project.root), Destination(), change)
    assert list(statuses(project)) == ["typed"]
