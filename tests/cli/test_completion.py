import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evalrepo.cli.main import main


@pytest.fixture
def shop(project):
    project.questions("sales", orders=1)
    project.write("evaluations/stock.yaml", "not: [valid")
    project.commit()
    project.git("branch", "env/staging")
    return project


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("reg", ["plain,regrade"]),
        ("merge-", []),  # hidden
        ("runs fr", ["plain,freeze"]),
        ("run --conc", ["plain,--concurrency"]),
        ("run --status g", ["plain,golden"]),
        ("run s", ["plain,sales", "plain,stock"]),
        ("run suites/", ["file,suites/"]),
        ("run --env ", ["plain,production", "plain,staging"]),
        ("run --baseline ", ["plain,latest", "plain,production", "plain,staging"]),
        ("run --output re", ["file,re"]),
        ("run --tag ", []),
        ("env merge s", ["plain,staging"]),
        ("env create s", []),
        ("diff s", ["plain,sales", "plain,stock", "plain,staging"]),
        ("compare p", ["plain,production"]),
        ("regrade ", ["plain,latest"]),
        ("import sh", ["file,sh"]),
        ("-C ev", ["dir,ev"]),
        ("-C .. history ", []),
        ("-C missing history ", []),
        ("-C .. -C project history sa", ["plain,sales"]),
    ],
)
def test_what_is_offered(line, offered, shop, monkeypatch, capsys):
    monkeypatch.chdir(shop.root)
    monkeypatch.setenv("_EVALREPO_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"evalrepo {line}")
    monkeypatch.setenv("COMP_CWORD", str(line.count(" ") + 1))
    with pytest.raises(SystemExit, match="0"):
        main()
    printed = capsys.readouterr()
    assert (printed.out.split(), printed.err) == (offered, "")


SCRIPTS = {
    "bash": """eval "$(_EVALREPO_COMPLETE=bash_source evalrepo)"
        COMP_WORDS=(evalrepo history sa) COMP_CWORD=2; _evalrepo_completion evalrepo; echo "${COMPREPLY[@]}" """,
    # `compdef` and `compadd` work only in a line editor.
    "zsh": """compdef() { : }; compadd() { echo ${(P)@[-1]} }
        eval "$(_EVALREPO_COMPLETE=zsh_source evalrepo)"
        words=(evalrepo history sa) CURRENT=3; _evalrepo_completion""",
    "fish": "_EVALREPO_COMPLETE=fish_source evalrepo | source; complete --do-complete 'evalrepo history sa'",
}


@pytest.mark.parametrize("shell", SCRIPTS)
def test_in_a_real_shell(shell, shop, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(tmp_path),
    }
    done = subprocess.run(
        [shell, "-c", SCRIPTS[shell]],
        cwd=shop.root,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == ["sales"], done.stderr
