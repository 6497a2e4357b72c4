import pytest

from evalrepo.errors import EvalrepoError
from evalrepo.git.remotes import delete_remote_branch, fetch_branch, push_branch, request_link
from evalrepo.git.repository import Repository
from tests.clones import refs, two_clones

COMPARE = "/acme/evals/compare/main...env/a%23b?expand=1"
REQUEST = (
    "/-/merge_requests/new?merge_request%5Bsource_branch%5D=env%2Fa%23b&merge_request%5Btarget_branch%5D=main"
)


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://user:token@github.com/acme/evals.git", f"https://github.com{COMPARE}"),
        ("git@github.com:acme/evals.git", f"https://github.com{COMPARE}"),
        ("ssh://git@ssh.github.com:443/acme/evals", f"https://github.com{COMPARE}"),
        ("https://code.example.com:8443/acme/evals/", f"https://code.example.com:8443{COMPARE}"),
        ("git@gitlab.com:acme/evals.git", f"https://gitlab.com/acme/evals{REQUEST}"),
        ("ssh://git@code.example.com:22/a/b/c.git", f"https://code.example.com/a/b/c{REQUEST}"),
        ("git@bitbucket.org:acme/evals.git", None),
        ("/srv/acme/evals.git", None),
        ("../a:b/evals.git", None),
        ("file:///srv/evals.git", None),
    ],
)
def test_request_link(project, url, link):
    project.git("remote", "add", "origin", url)
    project.git("config", "url./elsewhere.insteadOf", url)
    assert request_link(Repository.open(project.root), "origin", "env/a#b", "main") == link


def test_a_remote_branch_is_deleted_only_where_it_was_seen(project):
    one, remote, _ = two_clones(project)
    repository, first = Repository.open(one.root), one.git("rev-parse", "HEAD")
    one.git("switch", "--create", "env/a")
    tip = one.commit()
    push_branch(repository, "origin", "env/a")
    assert one.git("rev-parse", "@{upstream}") == fetch_branch(repository, "origin", "env/a") == tip
    with pytest.raises(EvalrepoError, match="was kept"):
        delete_remote_branch(repository, "origin", "env/a", old=first)
    for _ in range(2):
        delete_remote_branch(repository, "origin", "env/a", old=tip)
    assert "refs/heads/env/a" not in refs(remote)
    assert fetch_branch(repository, "origin", "env/a") is None
