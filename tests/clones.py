"""Two clones of one bare remote."""

from tests.project import Project


def two_clones(project):
    """The project with one passing question, its bare remote, and a second clone."""
    project.questions(orders=412)
    project.answers(orders=412)
    project.commit("Start")
    remote = Project(project.root.parent / "remote.git")
    project.git("init", "--quiet", "--bare", remote.root)
    project.git("remote", "add", "origin", remote.root.as_uri())
    project.git("push", "--quiet", "--set-upstream", "origin", "main")
    return project, remote, remote.clone(project.root.parent / "other")


def refs(project):
    return dict(
        line.split() for line in project.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    )
