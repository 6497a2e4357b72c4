"""Drive evalrepo through a real terminal."""

import os
import pty
import select
import signal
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
            assert self._read(), f"it ended before {words!r}:\n{self.screen}"
        self._read_to = at + len(words)

    def talk(self, *turns):
        """Each turn is the words to wait for, and the line to type then."""
        for words, line in turns:
            self.wait_for(words)
            os.write(self._ours, f"{line}\n".encode())

    def interrupt(self):
        """Press Ctrl-C, and again for as long as nothing happens, as a person would.

        A signal that lands after Python prints a prompt, but before it starts to read, does not end the read.
        """
        for _ in range(60):
            self.process.send_signal(signal.SIGINT)
            if select.select([self._ours], [], [], 1)[0]:
                return

    def end(self):
        while self._read():  # a full terminal would block the process
            pass
        os.close(self._ours)
        return self.process.wait(60)

    def _read(self):
        """Wait for more on the screen. False once the process has let go of the terminal."""
        if not select.select([self._ours], [], [], 60)[0]:
            self.process.kill()
            raise AssertionError(f"it hangs after:\n{self.screen}")
        try:
            more = os.read(self._ours, 4096)
        except OSError:
            return False
        self.screen += more.decode(errors="replace")
        return bool(more)
