"""Each command that writes, as a story: a fault strikes it, the user repeats it, and nothing may be lost."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from tests.clones import refs
from tests.project import Project

SALES, COSTS, NEW = (f"evaluations/{name}.yaml" for name in ("sales", "costs", "new"))
PASSES = {"q1": "pass", "q2": "pass", "q3": "pass", "q4": "pass", "q5": "pass"}


class Scene:
    """A copy of the original. `fault` is a `Fuse` or a `FullDisk`."""

    def __init__(self, original, agent, folder, fault):
        shutil.copytree(original, folder, symlinks=True)
        self.project, self.remote = Project(folder / "project"), Project(folder / "remote.git")
        self.fault, self.asked, self.ended = fault, [], None
        self.before = refs(self.project)
        agent.handler = self.answer

    def answer(self, request):
        self.asked.append(name := request.json["id"])
        if not self.ended:
            self.fault.tick(f"request {name}")
        return name[1:]

    def strike(self, *arguments):
        self.ended = self.fault.strike(self.project, *arguments)
        self.check_sound()

    def check_sound(self):
        for each in (self.project, self.remote):
            command = ["git", "-C", each.root, "fsck", "--strict", "--no-dangling"]
            done = subprocess.run(command, capture_output=True, text=True)
            assert (done.returncode, done.stdout + done.stderr) == (0, "")
        assert (self.project.read("notes.txt"), self.project.git("show", ":notes.txt")) == (
            "edited",
            "staged",
        )

    def go_on(self, *arguments):
        """The command works, at the latest once the lock files that it says to delete are gone."""
        while (done := self.project(*arguments)).code == 2:
            locks = {Path(each) for each in re.findall(r"/[^\s'`]+\.lock", done.err)}
            assert locks, done.text
            assert re.search("delete|remove", done.err), done.text
            assert not re.search("diverged|stash", done.err), done.text
            for lock in locks:
                lock.unlink()
        return done

    def check_tidy(self):
        self.check_sound()
        assert self.project.git("status", "--porcelain") == "MM notes.txt"
        assert len(self.project.git("worktree", "list").splitlines()) == 1
        assert not [name for name in refs(self.project) if "outgoing" in name]

    def new_commits(self):
        return self.project.git(
            "rev-list", "--first-parent", f"{self.before['refs/heads/main']}..main"
        ).split()


def run(scene):
    scene.strike("run")
    asked = list(scene.asked)
    listed = scene.go_on("runs", "list", "--json").json["runs"]
    done = scene.go_on("run", *["--resume", "latest"] * (len(listed) == 2), "--json")
    assert (done.code, done.verdicts, len(scene.project.run_refs())) == (0, PASSES, 2)
    in_flight = asked[-1:] if scene.fault.may_cut_an_answer else []
    assert Counter(scene.asked) <= Counter([*PASSES, *in_flight])


def regrade(scene):
    project = scene.project
    first = project.ok("runs", "show", "latest", "--json").results
    project.replace(SALES, "expect: 1", "expect: 9")
    scene.strike("regrade", "latest")
    done = scene.go_on("regrade", "latest", "--json")
    assert (done.code, done.verdicts, scene.asked) == (1, PASSES | {"q1": "fail"}, [])
    assert project.ok("runs", "show", "latest", "--grading", 1, "--json").results == first
    project.replace(SALES, "expect: 9", "expect: 1")


def save(scene):
    project = scene.project
    project.replace(SALES, "expect: 1", "expect: 9")
    project.questions("new", q7=7)
    edits = [project.read(path) for path in (SALES, NEW)]
    scene.strike("save", "-m", "Correct q1")
    assert [project.read(path) for path in (SALES, NEW)] == edits
    assert scene.go_on("save", "-m", "Correct q1").code == 0
    assert [project.git("show", f"main:{path}") + "\n" for path in (SALES, NEW)] == edits
    assert len(scene.new_commits()) == 1


def restore(scene):
    first = scene.project.git("show", f"main~:{SALES}") + "\n"
    scene.strike("restore", "sales", "v1")
    assert scene.go_on("restore", "sales", "v1").code == 0
    assert (scene.project.read(SALES), len(scene.new_commits())) == (first, 1)


def merge(scene):
    project = scene.project
    scene.strike("env", "merge", "dev")
    assert scene.go_on("env", "merge", "dev").code == 0
    (commit,) = scene.new_commits()
    assert project.git("diff", "env/dev", commit) == ""
    gate = re.search(r"Evalrepo-Run: (\S+)", project.git("log", "-1"))[1]
    assert scene.go_on("runs", "show", gate, "--json").json["gate"]["passed"]


def sync(scene):
    project, remote = scene.project, scene.remote
    theirs = refs(remote)
    scene.strike("sync", "--runs")
    assert scene.go_on("sync", "--runs").code == 0
    wanted = scene.before | theirs
    for each in (project, remote):
        assert {name: tip for name, tip in refs(each).items() if "remotes" not in name} == {
            name: tip for name, tip in wanted.items() if "remotes" not in name
        }


COMMANDS = (run, regrade, save, restore, merge, sync)


def make_original(folder, agent):
    """Two versions, a run, an environment, a remote that is ahead, and somebody's unsaved work."""
    project = Project.create(folder / "project")
    project.settings(f"agent: {{url: '{agent.url}'}}\nconcurrency: 1\n")
    project.questions(q1=1, q2=2)
    project.questions("costs", q4=4, q5=5)
    project.write("notes.txt", "committed")
    project.write("old.txt", "to be deleted")
    project.commit("Start")
    project.questions(q1=1, q2=2, q3=3)
    project.commit("Add q3")
    project.git("clone", "--quiet", "--bare", ".", "../remote.git")
    project.git("remote", "add", "origin", "../remote.git")
    project.ok("run")

    other = Project(folder / "remote.git").clone(folder / "other")
    for each, branch in ((other, "main"), (project, "env/dev")):
        each.git("switch", "--quiet", "-C", branch)
        each.questions("new", q6=6)
        each.replace(SALES, "tolerance: 0", "name: Sales\ntolerance: 0")
        each.replace(COSTS, "tolerance: 0", "name: Costs\ntolerance: 0")
        each.git("rm", "--quiet", "old.txt")
        each.commit(f"Add q6 on {branch}")
    other.ok("run")
    other.ok("sync", "--runs")
    shutil.rmtree(other.root)
    project.git("switch", "--quiet", "main")
    project.write("notes.txt", "staged")
    project.git("add", "notes.txt")
    project.write("notes.txt", "edited")
    return folder
