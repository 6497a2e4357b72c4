import os
import subprocess

from evalrepo.yamlfile.document import Document


def test_the_queue_fetches_the_commits_of_a_squashed_pull_request(project, tmp_path):
    project.questions(a=1)
    project.answers(a=2)
    path = project.ok("ci", "github", "--install", "./tool", "--json").json["path"]
    project.commit()
    project.git("switch", "--detach")
    project.questions(a=2)
    project.git("update-ref", "refs/pull/7/head", project.commit("Restate\n\nAccept-Changes: restated"))
    project.git("switch", "-c", "queue", "main")
    project.git("merge", "--squash", "refs/pull/7/head")
    project.commit("Restate (#7)")
    project.commit("Names an issue (#8)")
    clone = project.clone(tmp_path / "clone")
    assert clone("run", "--base", "origin/main").code == 1

    steps = Document.of(project.read(path).encode(), path).root.data["jobs"]["run"]["steps"]
    (script,) = (step["run"] for step in steps if step.get("name") == "Fetch the history")
    variables = os.environ | {"GITHUB_EVENT_NAME": "merge_group", "EVALREPO_BASE": "refs/heads/main"}
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=clone.root, env=variables, check=True)
    assert "restated" in clone.ok("run", "--base", "origin/main").out
