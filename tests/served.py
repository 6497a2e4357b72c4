"""The web app on a loopback port."""

import threading

import httpx

from evalrepo.app.project import Project
from evalrepo.web.server import Server


class Served(httpx.Client):
    """A client that has the token, for a real server on a loopback port."""

    def __init__(self, project, **options):
        self.server = Server(Project(project.root), "127.0.0.1", 0, **options)
        self.url, self.token = f"http://127.0.0.1:{self.server.port}", self.server.access.token
        self._thread = threading.Thread(target=self.server.run, daemon=True)
        self._thread.start()
        headers = {"Authorization": f"Bearer {self.token}"}
        super().__init__(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def stop(self):
        self.close()
        self.server.stop()
        self._thread.join(60)
