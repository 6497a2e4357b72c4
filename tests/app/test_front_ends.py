"""One scenario through the command line, the Python API, the REST API and the pages."""

import pytest

import evalrepo
from tests.web.api.client import Api
from tests.web.test_pages import send


class Commands:
    def __init__(self, project, serve):
        self.project = project

    def run(self, evaluation):
        self.project("run", evaluation)

    def regrade(self, run):
        self.project("regrade", run)

    def restore(self, evaluation, commit):
        self.project.ok("restore", evaluation, commit)


class Python(Commands):
    def run(self, evaluation):
        evalrepo.run(evaluation, root=self.project.root)

    def regrade(self, run):
        evalrepo.regrade(run, root=self.project.root)

    def restore(self, evaluation, commit):
        evalrepo.restore(evaluation, commit, root=self.project.root)


class Rest:
    def __init__(self, project, serve):
        self.api = Api(serve(project))

    def run(self, evaluation):
        self.api.run({"scope": {"evaluations": [evaluation]}})

    def regrade(self, run):
        self.api(200, "POST", f"/runs/{run}/regrade")

    def restore(self, evaluation, commit):
        """There is no route for it, so the old value is written again."""
        self.api(200, "PATCH", f"/evaluations/{evaluation}/questions/orders", {"expect": {"value": 412}})


class Pages:
    def __init__(self, project, serve):
        self.server = serve(project)

    def run(self, evaluation):
        send(self.server, f"/run?evaluation={evaluation}")

    def regrade(self, run):
        send(self.server, f"/runs/{run}/regrade")

    def restore(self, evaluation, commit):
        send(self.server, f"/evaluations/{evaluation}/restore", what=commit)


@pytest.mark.parametrize("kind", [Commands, Python, Rest, Pages])
def test_every_front_end_leaves_the_same_runs(kind, project, serve):
    project.questions(orders=412, refunds=7)
    project.answers(orders=412, refunds=7)
    first = project.commit()
    project.replace("evaluations/sales.yaml", "412", "500")
    project.commit()
    front_end = kind(project, serve)

    def latest():
        shown = project.ok("runs", "show", "latest", "--json")
        return shown.run["kind"], shown.run["gradings"], shown.verdicts["orders"]

    front_end.run("sales@v1")
    assert latest() == ("frozen", 1, "pass")
    front_end.run("sales")
    assert latest() == ("saved", 1, "fail")
    front_end.restore("sales", first)
    front_end.regrade(evalrepo.read_run(root=project.root).run_id)
    assert latest() == ("saved", 2, "pass")
    assert [each.number for each in evalrepo.history("sales", root=project.root)] == [3, 2, 1]
    assert project.git("status", "--porcelain") == ""
