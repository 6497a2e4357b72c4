import importlib
import os
import pkgutil
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from evalrepo import cli
from tests.loopback import serve


def test_a_closed_pipe_does_not_change_the_exit_code(project):
    project.questions(q=5)
    project.answers(q=5)
    process = project.start("run")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_crash_exits_2_with_its_traceback(project):
    script = "from evalrepo.cli import main; main.cli.command('bug')(lambda: 1 / 0); main.main()"
    done = subprocess.run([sys.executable, "-c", script, "bug"], capture_output=True, text=True)
    assert (done.returncode, "ZeroDivisionError" in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        True,
    )


def test_help_imports_no_heavy_library():
    script = "import sys, evalrepo.cli.main; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    )
    assert "click" in loaded
    assert not loaded & {"pydantic", "pygit2", "httpx", "rich", "duckdb", "ruamel"}


def test_a_terminal_gets_a_progress_bar(project):
    project.questions(a=1, b=2)
    project.answers(a=1, b=2)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "evalrepo", "-C", project.root, "run"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert b"2/2" in shown


def test_outside_an_evaluation_repository(project):
    (project.root / "evaluations").rmdir()
    (project.root / "environments/production.yaml").unlink()
    done = project("run")
    assert (done.code, "evalrepo init" in done.err) == (2, True)


def test_help_lists_every_command_under_a_job(project):
    for module in pkgutil.iter_modules(cli.__path__):
        for command in getattr(importlib.import_module(f"evalrepo.cli.{module.name}"), "COMMANDS", ()):
            assert project.ok(command.name, "--help").out.startswith(f"Usage: evalrepo {command.name}")
    assert re.search(r"^Keep versions:\n  save .*^  restore ", project.ok("--help").out, re.M | re.S)


@pytest.mark.parametrize("words", [("--verbose", "run"), ("run", "-v"), ("-v", "run", "--verbose")])
def test_verbose_logs_requests_queries_and_git_calls_without_secrets(words, project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "open-sesame")
    project.questions(q="{sql: \"select length('open-sesame')\"}")
    with serve(lambda _: "11") as agent:
        project.settings(
            f"agent: {{url: '{agent.url}/${{SHOP_KEY}}/ask'}}\nwarehouse: {{url: 'duckdb:///:memory:'}}\n"
        )
        project.commit()  # with no commit, a run has no need to ask git what is edited
        log = project.ok(*words).err
        assert project.ok("run").err == ""
    assert (log.count(" POST "), "open-sesame" in log) == (1, False)
    assert "select length('[secret]')" in log
    assert " git status" in log


def test_a_closed_stdout_does_not_change_the_exit_code(project):
    project.questions(q=5)
    project.answers(q=5)
    command = ["sh", "-c", '"$0" -m evalrepo -C "$1" run >&-', sys.executable, project.root]
    assert subprocess.run(command).returncode == 0
