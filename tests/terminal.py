"""Drive evalrepo through a real terminal."""

import os
import pty
import select
import subprocess
import sys


class Terminal:
    def __init__(self, project, *arguments, **variables):
        self._ours, theirs = pty.openpty()
        command = [sys.executable, "-m", "evalrepo", "-C", project.root, *arguments]
        self.process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | variables
        )
        os.close(theirs)
        self.screen, self._read_to = "", 0

    def wait_for(self, words):
        while (at := self.screen.find(words, self._read_to)) < 0:
            assert select.select([self._ours], [], [], 60)[0], self.screen
            try:
                self.screen += os.read(self._ours, 4096).decode(errors="replace")
            except OSError:
                raise AssertionError(f"it ended before {words!r}:\n{self.screen}") from None
        self._read_to = at + len(words)

    def talk(self, *turns):
        """Each turn is the words to wait for, and the line to type then."""
        for words, line in turns:
            self.wait_for(words)
            os.write(self._ours, f"{line}\n".encode())

    def end(self):
        code = self.process.wait(60)
        os.close(self._ours)
        return code
