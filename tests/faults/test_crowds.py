"""Many commands at once in one repository."""

import threading

from tests.faults.forks import Fork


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
