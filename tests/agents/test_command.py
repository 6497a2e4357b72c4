import pytest

from evalrepo.errors import EvalrepoError
from tests.agents.support import eventually, failure, has_ended, opened, request, with_enough_time


def test_arguments_reach_a_program_in_the_root_with_no_shell(tmp_path):
    (tmp_path / "agent.sh").write_text('#!/bin/sh\necho "$1" "$(ls)"')
    (tmp_path / "agent.sh").chmod(0o755)
    with opened("command", tmp_path, command=["./agent.sh", "$HOME; *"]) as agent:
        assert agent.ask(request("unread " * 100_000)).answer == "$HOME; * agent.sh"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 4; echo broken >&2; exit 3", "exited with code 3: broken"),
        ("kill -9 $$", "signal 9"),
        ("echo why >&2", "empty and exited with code 0: why"),
        ("yes >&2", "stderr is larger"),
    ],
)
def test_failures(script, cause):
    with opened("command", command=["sh", "-c", script]) as agent:
        assert cause in str(failure(agent))


def test_a_child_that_holds_the_pipe_is_ended():
    with opened("command", command=["sh", "-c", "sleep 600 & echo $!"]) as agent:
        child = agent.ask(request()).answer
        eventually(lambda: has_ended(child))


def test_a_time_out_ends_the_children(tmp_path):
    command = ["sh", "-c", "sleep 600 & echo $! > new; mv new pid; wait"]

    def check(seconds):
        with opened("command", tmp_path, command=command, timeout=seconds) as agent:
            assert failure(agent).timeout
            child = int((tmp_path / "pid").read_text())
            eventually(lambda: has_ended(child))

    with_enough_time(check)


@pytest.mark.parametrize(("program", "cause"), [("./missing", "not found"), ("agent.py", "cannot be run")])
def test_a_program_that_cannot_start_is_bad_settings(tmp_path, program, cause):
    (tmp_path / "agent.py").touch()
    with pytest.raises(EvalrepoError, match=cause):
        opened("command", tmp_path, command=[program])
