"""Execute a generated file's own shell, each job in a fresh, shallow, detached clone.

The hosts' part is played here: the checkout, expressions, conditions and artifacts. `python -m pip` does
nothing, so the steps call the evalrepo under test.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from tempfile import mkdtemp

from ruamel.yaml import YAML

from tests.project import Project


@dataclass
class Job:
    folder: Path
    code: int = 0
    log: str = ""

    def shell(self, command, script, variables):
        done = subprocess.run(
            [*command, "-c", script],
            cwd=self.folder,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.log += done.stdout
        return done.returncode

    def files(self, path, relative_to):
        found = filter(Path.is_file, (self.folder / path).rglob("*"))
        return {str(file.relative_to(self.folder / relative_to)): file.read_bytes() for file in found}

    def receive(self, path, files):
        for name, data in files.items():
            Project(self.folder / path).write(name, data)


@dataclass
class Outcome:
    jobs: dict = field(default_factory=dict)  # the last is the one that gates
    artifacts: dict = field(default_factory=dict)

    @property
    def last(self):
        return [*self.jobs.values()][-1][-1]

    def passed(self, name):
        return bool(self.jobs[name]) and not any(job.code for job in self.jobs[name])


class Runner:
    def __init__(self, origin, host, path, secrets):
        self.origin, self.host, self.secrets = origin, host, secrets
        self.file = YAML(typ="safe").load(origin.read(path))
        tools = Project(host.folder / "bin")
        for name, script in (("python", "true"), ("evalrepo", f'exec "{sys.executable}" -m evalrepo "$@"')):
            tools.write(name, f"#!/bin/sh\n{script}\n")
            (tools.root / name).chmod(0o755)
        self.inherited = os.environ | {"PATH": f"{tools.root}{os.pathsep}{os.environ['PATH']}"}

    def __call__(self, branch="main", *, base=None, fork=False, **inputs):
        commit = self.origin.git("rev-parse", branch)
        outcome = self.pipeline(branch, base, commit, fork, inputs)
        self.host.add_run(branch, outcome.artifacts, request=bool(base))
        return outcome

    def check_out(self, commit):
        self.origin.git("update-ref", "refs/under-test", commit)
        clone = Project(mkdtemp(dir=self.host.folder))
        clone.git("init", "--quiet")
        clone.git("remote", "add", "origin", self.origin.root.as_uri())
        clone.git("fetch", "--quiet", "--depth=1", "origin", "refs/under-test")
        clone.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
        return Job(clone.root)


class GitHubRunner(Runner):
    def pipeline(self, branch, base, commit, fork, inputs):
        if base:
            self.origin.git("switch", "--quiet", "--detach", base)
            self.origin.git("merge", "--quiet", "--no-ff", "--no-edit", commit)
            commit = self.origin.git("rev-parse", "HEAD")
        variables = self.host.variables(branch, base=base, sha=commit)
        context = {f"github.{name[7:].lower()}": value for name, value in variables.items()}
        context["github.event.pull_request.head.repo.full_name"] = "a/fork" if fork else "team/evals"
        context |= {f"inputs.{name}": value for name, value in inputs.items()}
        context |= {f"secrets.{name}": value for name, value in self.secrets.items() if not fork}
        del variables["GITHUB_TOKEN"]
        self.host.read_only = fork
        outcome = Outcome()
        for name, job in self.file["jobs"].items():
            ready = "needs" not in job or outcome.passed(job["needs"])
            context[f"needs.{job.get('needs')}.result"] = "success" if ready else "failure"
            shards = job.get("strategy", {}).get("matrix", {}).get("shard", [""])
            outcome.jobs[name] = [
                self.job(job, commit, variables, context | {"matrix.shard": str(shard)}, outcome.artifacts)
                for shard in shards
                if _holds(job.get("if"), context, ready)
            ]
        return outcome

    def job(self, written, commit, variables, context, artifacts):
        def filled(mapping):
            return {
                name: re.sub(r"\$\{\{(.*?)\}\}", lambda match: _value(match[1], context), str(value))
                for name, value in mapping.items()
            }

        job = self.check_out(commit)
        for step in written["steps"]:
            if not _holds(step.get("if"), context, not job.code):
                continue
            given = filled(step.get("with", {}))
            if "run" in step:
                own = filled(self.file["env"] | written.get("env", {}) | step.get("env", {}))
                code = job.shell(["bash", "-eo", "pipefail"], step["run"], self.inherited | variables | own)
                job.code = job.code or code
            elif "upload-artifact" in step["uses"]:
                artifacts[given["name"]] = job.files(given["path"], given["path"])
            elif "download-artifact" in step["uses"]:
                for name, files in artifacts.items():
                    job.receive(given["path"], files if fnmatch(name, given["pattern"]) else {})
        return job


def _value(expression, context):
    """GitHub's expressions, as far as the templates use them, are Python's in another spelling."""
    spelling = {"||": " or ", "&&": " and ", "!": " not ", "always()": "True"}

    def python(match):
        word = match[0]
        return spelling.get(word) or (word if word[0] == "'" else repr(context.get(word, "")))

    return eval(re.sub(r"'[^']*'|always\(\)|\|\||&&|!(?!=)|[\w.]+", python, expression).strip())


def _holds(condition, context, succeeded):
    return (succeeded or "always()" in (condition or "")) and (not condition or _value(condition, context))


class GitLabRunner(Runner):
    def pipeline(self, branch, base, commit, fork, inputs):
        variables = self.inherited | self.host.variables(branch, base=base, sha=commit)
        variables |= {"CI_PIPELINE_ID": "55", "CI_PROJECT_URL": self.origin.root.as_uri() + "/"}
        variables |= {"CI_PROJECT_ID": "2"} if fork else self.secrets
        variables |= {f"EVALREPO_{name.upper()}": value for name, value in inputs.items()}
        outcome = Outcome()
        for name, own in self.file.items():
            if name.startswith("."):
                continue
            written = self.file[own["extends"]] | own
            runs = written.get("when") == "always" or all(map(outcome.passed, written["needs"]))
            outcome.jobs[name], outcome.artifacts[name] = [], {}
            for index in range(1, written.get("parallel", 1) + 1) if runs else ():
                job = self.check_out(commit)
                variables["CI_NODE_INDEX"] = str(index)
                for needed in written["needs"]:
                    job.receive("", outcome.artifacts[needed])
                script = "\n".join(written["before_script"] + written["script"])
                job.code = job.shell(["sh", "-e"], script, variables)
                job.shell(["sh", "-e"], "\n".join(written.get("after_script", [])), variables)
                for path in written.get("artifacts", {}).get("paths", []):
                    outcome.artifacts[name] |= job.files(path.replace("$CI_PIPELINE_ID", "55"), "")
                outcome.jobs[name].append(job)
        return outcome
