import os
import pty
import subprocess
import sys
from contextlib import suppress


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
