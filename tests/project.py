"""A real evaluation repository in a temporary folder, driven as a user would drive it."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from click.testing import CliRunner

from evalrepo.cli.main import call

RECORDED = "agent: {kind: recorded, path: answers.jsonl}\n"


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def run(self):
        return self.json["run"]

    @property
    def results(self):
        return {result["id"]: result for result in self.run["results"]}

    @property
    def verdicts(self):
        return {name: result["verdict"] for name, result in self.results.items()}


class Project:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root):
        project = cls(root)
        (project.root / "evaluations").mkdir(parents=True)
        project.git("init", "--quiet")
        project.settings(RECORDED)
        return project

    def __call__(self, *arguments):
        """Run evalrepo in this process, which is quick."""
        with CliRunner().isolation() as (out, err, _):
            code = call(["-C", str(self.root), *map(str, arguments)])
            sys.stdout.flush()
            sys.stderr.flush()
            done = Done(code, out.getvalue().decode(), err.getvalue().decode())
        assert "evalrepo crashed" not in done.err, done.err
        return done

    def ok(self, *arguments):
        done = self(*arguments)
        assert done.code == 0, done.text
        return done

    def start(self, *arguments, **options):
        """Run evalrepo as a process of its own, for signals and real exit codes."""
        command = [sys.executable, "-m", "evalrepo", "-C", self.root, *arguments]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def git(self, *arguments, check=True):
        done = subprocess.run(["git", "-C", self.root, *arguments], capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="Change", *options):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message, *options)
        return self.git("rev-parse", "HEAD")

    def clone(self, root, *options):
        self.git("clone", "--quiet", *options, self.root.as_uri(), root)
        return Project(root)

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content if isinstance(content, bytes) else dedent(content).encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def replace(self, path, old, new):
        text = self.read(path)
        assert old in text
        self.write(path, text.replace(old, new, 1).encode())

    def settings(self, text, name="production"):
        self.write(f"environments/{name}.yaml", text)

    def questions(self, evaluation="sales", **expects):
        """One question for each keyword, at tolerance 0. Its value is YAML for `expect`, then any more keys."""
        lines = ["tolerance: 0", "questions:"]
        for name, expect in expects.items():
            lines += [f"  - id: {name}", f"    question: What is {name}?"]
            lines += [f"    {line}" for line in f"expect: {expect}".splitlines()]
        self.write(f"evaluations/{evaluation}.yaml", "\n".join(lines) + "\n")

    def answers(self, **answers):
        """What the recorded agent says: text, or a whole response."""
        rows = [
            {"id": name, **(each if isinstance(each, dict) else {"answer": str(each)})}
            for name, each in answers.items()
        ]
        self.write("answers.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
        (self.root / ".git/hooks" / name).chmod(0o755)

    def state(self):
        """All that a refused command must leave alone."""
        looks = (
            ("for-each-ref", "refs/heads"),
            ("status", "--porcelain", "--branch"),
            ("diff",),
            ("diff", "--cached"),
            ("worktree", "list"),
        )
        return [self.git(*look) for look in looks]

    def run_refs(self):
        return self.git("for-each-ref", "--format=%(refname)", "refs/evalrepo/runs").split()

    def stored_bytes(self):
        """Every git object, and every other file that evalrepo keeps in the git folder."""
        command = ["git", "-C", self.root, "cat-file", "--batch-all-objects", "--batch"]
        files = (path.read_bytes() for path in (self.root / ".git/evalrepo").rglob("*") if path.is_file())
        return subprocess.run(command, capture_output=True, check=True).stdout + b"".join(files)
