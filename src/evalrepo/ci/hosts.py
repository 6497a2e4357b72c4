"""Which CI system this is."""

import os

from evalrepo.ci.github import GitHub
from evalrepo.ci.gitlab import GitLab
from evalrepo.ci.host import Host


def current_host() -> Host | None:
    if os.environ.get("GITHUB_ACTIONS"):
        return GitHub()
    return GitLab() if os.environ.get("GITLAB_CI") else None
