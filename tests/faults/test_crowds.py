"""Many commands at once in one repository."""

import threading
from concurrent.futures import ThreadPoolExecutor

import evalrepo
from tests.faults.forks import Fork
from tests.web.api.client import Api


def test_sixteen_runs_and_regrades_are_all_kept(project, http_agent):
    project.questions(q=5)
    agent = http_agent(lambda _: "5")
    project.commit()
    first = project.ok("run", "--json").run["id"]

    # The runs get their answers together, and the regrades all add to one ref.
    together = threading.Barrier(8, timeout=120)
    agent.handler = lambda _: str(together.wait())
    forks = [Fork(project, *words, "--json") for words in [("run",), ("regrade", first)] * 8]
    done = [fork.wait() for fork in forks]
    runs, regrades = done[::2], done[1::2]

    assert [each.code for each in regrades] == [0] * 8
    assert project.ok("runs", "show", first, "--json").run["gradings"] == 9
    assert sorted((each.results["q"]["observed"], each.code) for each in runs) == [
        (str(number), int(number != 5)) for number in range(8)
    ]
    for each in runs:
        assert project.ok("runs", "show", each.run["id"], "--json").json == each.json
    assert len(project.ok("runs", "list", "--json").json["runs"]) == 9
    assert not list(project.root.glob(".git/evalrepo/journals/*"))
    project.git("fsck", "--strict")


def test_sixteen_writers_of_mixed_kinds_and_front_ends_lose_nothing(project, serve):
    wrong = {f"q{number}": 1 for number in range(4)}
    project.questions(**wrong)
    project.answers(**dict.fromkeys(wrong, 2))
    for evaluation in ("old", "spare"):
        project.questions(evaluation, kept="1\nstatus: pending")
    project.commit()
    project.replace("evaluations/old.yaml", "expect: 1", "expect: 2")
    project.commit()
    run = project("run", "sales", "--json").run["id"]
    server = serve(project)
    api, questions = Api(server), "/evaluations/sales/questions"
    together = threading.Barrier(16, timeout=120)

    def command(*words):
        return lambda: Fork(project, *words).wait().code != 2

    def rest(path, body):
        return lambda: accepted(api.send("POST", path, body))

    def form(path, **fields):
        return lambda: accepted(server.post(path, data=fields))

    def accepted(reply):
        assert reply.status_code in (201, 303, 409), reply.text
        return reply.status_code != 409

    def added(name):
        return lambda: project.read("evaluations/sales.yaml").count(f"id: {name}\n") == 1

    def overridden(name):
        return lambda: project.ok("runs", "show", run, "--json").verdicts[name] == "pass"

    def holds(evaluation, words):
        return lambda: words in project.read(f"evaluations/{evaluation}.yaml")

    # Each writer says whether its change was accepted, and has a way to tell whether it is there.
    override = {"verdict": "pass", "reason": "Checked"}
    writers = [
        *(
            (command("add", "sales", "--id", name, "--question", name, "--value", 1), added(name))
            for name in ("c1", "c2", "c3", "c4")
        ),
        *(
            (rest(questions, {"id": name, "question": name, "expect": 1}), added(name))
            for name in ("r1", "r2")
        ),
        *(
            (form("/evaluations/sales/question", id=name, question=name, value="1"), added(name))
            for name in ("f1", "f2")
        ),
        *(
            (command("override", run, name, "pass", "--reason", "Checked"), overridden(name))
            for name in ("q0", "q1")
        ),
        (rest(f"/runs/{run}/overrides", {"question": "q2", **override}), overridden("q2")),
        (form(f"/runs/{run}/override?name=sales/q3", **override), overridden("q3")),
        (command("review", "spare", "--to", "trial"), holds("spare", "status: trial")),
        (lambda: bool(evalrepo.restore("old", 1, root=project.root)), holds("old", "expect: 1")),
        (command("save", "sales"), lambda: True),
        (
            command("runs", "baseline", run),
            lambda: bool(project.git("for-each-ref", "refs/evalrepo/baselines")),
        ),
    ]

    def start(write):
        together.wait()
        return write()

    with ThreadPoolExecutor(len(writers)) as pool:
        said = list(pool.map(start, [write for write, _ in writers]))

    assert said == [is_there() for _, is_there in writers]
    # Only the server may refuse: it never commits over a command's uncommitted edit.
    assert all(said[:4] + said[8:])
    project.ok("validate")
    project.git("fsck", "--strict")
