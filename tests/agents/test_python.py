import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evalrepo.errors import EvalrepoError
from tests.agents.support import eventually, failure, has_ended, opened, request, with_enough_time

# The question is the code to run.
OBEDIENT = "import datetime, decimal, os, re, sys\ndef answer(request):\n    return eval(request['question'])"


def agent_in(root, code, file="agent.py", **settings):
    (root / file).parent.mkdir(parents=True, exist_ok=True)
    (root / file).write_text(code)
    return opened("python", root, function=f"{file}:answer", **settings)


def test_python_values_keep_their_meaning(tmp_path, capfd):
    code = "print('noise') or {'table': [{'day': datetime.date(2026, 3, 1), 'sum': decimal.Decimal('9.50')}]}"
    with agent_in(tmp_path, OBEDIENT) as agent:
        table = agent.ask(request(code)).table
    assert (table.rows, table.kinds[1]) == ((("2026-03-01", "9.50"),), "decimal")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (agent.py:3)"),
        ("sys.exit(0)", "SystemExit"),
        ("print('last words') or os._exit(0)", "exited with code 0: last words"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("input()", "EOFError"),
        ("None", "returned None"),
        ("object()", "not object"),
    ],
)
def test_a_failure_spares_the_next_question(tmp_path, code, cause):
    with agent_in(tmp_path, OBEDIENT) as agent:
        assert cause in str(failure(agent, request(code)))
        assert agent.ask(request("'four'")).answer == "four"


def test_a_call_that_holds_the_interpreter_spares_the_next_question(tmp_path):
    def check(seconds):
        with agent_in(tmp_path, OBEDIENT, timeout=seconds) as agent:
            assert failure(agent, request("re.match('(a+)+b', 'a' * 99)")).timeout
            assert agent.ask(request("'four'")).answer == "four"

    with_enough_time(check)


def test_async_calls_share_one_loop(tmp_path):
    code = (
        "import asyncio\nall_here = asyncio.Barrier(3)\nasync def answer(request):\n"
        "    if request['id'] == 'exit': raise SystemExit\n    return await all_here.wait()"
    )
    with agent_in(tmp_path, code, timeout=60) as agent, ThreadPoolExecutor(3) as pool:
        assert "SystemExit" in str(failure(agent, request(id="exit")))
        assert {each.answer for each in pool.map(agent.ask, [request()] * 3)} == {"0", "1", "2"}


@pytest.mark.parametrize("statement", ["import words", "from . import words"])
def test_two_versions_share_no_modules_and_leave_no_cache(tmp_path, statement):
    for version in "ab":
        (tmp_path / version / "bot").mkdir(parents=True)
        (tmp_path / version / "bot/words.py").write_text(f"VERSION = {version!r}")
        if "from" in statement:
            (tmp_path / version / "bot/__init__.py").touch()
    code = f"{statement}\ndef answer(request): return words.VERSION"
    with (
        agent_in(tmp_path / "a", code, "bot/json.py") as a,
        agent_in(tmp_path / "b", code, "bot/main.py") as b,
    ):
        assert (a.ask(request()).answer, b.ask(request()).answer) == ("a", "b")
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("answer = 4", "no function `answer`"),
        ("\nimport missing", r"No module named 'missing' \(agent.py:2\)"),
        ("def (", "SyntaxError"),
        ("import os; os._exit(4)", "code 4"),
    ],
)
def test_a_file_that_cannot_be_loaded_is_bad_settings(tmp_path, code, cause):
    with pytest.raises(EvalrepoError, match=cause):
        agent_in(tmp_path, code)


def test_a_missing_file_is_bad_settings(tmp_path):
    with pytest.raises(EvalrepoError, match="does not exist"):
        opened("python", tmp_path, function="agent.py:answer")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
def test_a_stuck_worker_ends_quietly_with_its_parent(tmp_path, sent):
    (tmp_path / "agent.py").write_text(OBEDIENT)
    stuck = "os.mkdir(f'pid-{os.getpid()}') or re.match('(a+)+b', 'a' * 99)"
    code = (
        "import os, signal; from tests.agents.support import *\n"
        "signal.signal(signal.SIGINT, lambda *_: os._exit(2))\n"
        f"opened('python', Path({str(tmp_path)!r}), function='agent.py:answer').thing.ask(request({stuck!r}))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, process_group=0
    ) as parent:
        eventually(lambda: list(tmp_path.glob("pid-*")))
        os.killpg(parent.pid, sent)
        assert parent.stderr.read() == b""
    eventually(lambda: has_ended(next(tmp_path.glob("pid-*")).name.removeprefix("pid-")))
