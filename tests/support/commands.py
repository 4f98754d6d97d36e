"""The `bide` command as a user runs it: in a process of its own, through pipes or on a terminal.

Most are forked from a process that has done the imports. `start` and a cold terminal begin a new Python.
"""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from support.forking import Forked

BIDE = [sys.executable, "-m", "bide"]
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")
# Makes the terminal the command's own, so that Ctrl-C reaches it as a signal.
_ADOPT = "import fcntl, os, termios; os.setsid(); fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
_LAUNCHES = {
    "forked": "from bide.cli import main; main()",
    "cold": f"import os, sys; os.execv(sys.executable, {BIDE!r} + sys.argv[1:])",
    "in a script": f"import subprocess, sys; sys.exit(subprocess.call({BIDE!r} + sys.argv[1:]))",
}


@dataclass
class Result:
    status: int
    out: str
    err: str


class Commands:
    """Calling it runs a command that has to succeed, and returns the standard output."""

    def __init__(self, home, **environment):
        self.home = home
        self.environment = {"BIDE_HOME": str(home), **environment}

    def __call__(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.status == 0, result.err
        return result.out

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def refused(self, *arguments, **options):
        """The one error of a command that has to fail."""
        result = self.run(*arguments, **options)
        assert result.status != 0
        assert result.out == ""
        assert result.err.count("Error: ") == 1, result.err
        return result.err

    def run(self, *arguments, input=b"", env=None):
        (stdin, feed), (printed, stdout), (complaints, stderr) = os.pipe(), os.pipe(), os.pipe()
        streams = dict(enumerate((stdin, stdout, stderr)))
        process = Forked(_LAUNCHES["forked"], self._environment(env), streams, arguments)
        for end in streams.values():
            os.close(end)
        with ThreadPoolExecutor() as pool:
            pool.submit(_write_all, feed, input.encode() if isinstance(input, str) else input)
            outputs = pool.map(_read_all, (printed, complaints))
            status = process.wait(120)
            process.send_signal(signal.SIGKILL)
            out, err = outputs
        assert status is not None, "the command never ended"
        assert b"Traceback" not in err, err.decode()
        return Result(status, out.decode(), err.decode())

    def start(self, *arguments, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*BIDE, *arguments], env=self._environment(env), **pipes | options)

    def on_terminal(self, *arguments, env=None, columns=100, launch="forked"):
        terminal = {"TERM": "xterm-256color", "LANG": "C.UTF-8", "PROMPT_TOOLKIT_NO_CPR": "1", **(env or {})}
        return Terminal(arguments, self._environment(terminal), columns, launch)

    def _environment(self, more):
        return {**os.environ, **self.environment, **(more or {})}


def _write_all(descriptor, content):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as pipe:
        pipe.write(content)


def _read_all(descriptor):
    with os.fdopen(descriptor, "rb") as pipe:
        return pipe.read()


class Terminal:
    def __init__(self, arguments, environment, columns, launch):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 30, columns, 0, 0))
        streams = dict.fromkeys((0, 1, 2), slave)
        self._process = Forked(_ADOPT + _LAUNCHES[launch], environment, streams, arguments)
        os.close(slave)
        self.raw = b""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.send_signal(signal.SIGKILL)
        self._process.wait()
        os.close(self._master)

    @property
    def text(self):
        """All that was written, without the escapes."""
        return _ESCAPE.sub("", self.raw.decode(errors="ignore")).replace("\r", "")

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, text):
        """Waits for the text, after whatever was last expected."""
        deadline = time.monotonic() + 90
        while (at := self.text.find(text, self._seen)) < 0:
            assert self._read(deadline), f"{text!r} never came:\n{self.text[-3000:]}"
        self._seen = at + len(text)

    def answer(self, question, line):
        self.expect(question)
        self.type(f"{line}\r")

    def await_prompt(self):
        """Waits until the chat reads keys, which is when the terminal stops making signals of them."""
        deadline = time.monotonic() + 90
        while termios.tcgetattr(self._master)[3] & termios.ISIG:
            self._read(time.monotonic() + 0.02)
            assert time.monotonic() < deadline, self.text[-3000:]
            assert self._process.poll() is None, self.text[-3000:]

    def enter(self, line):
        self.await_prompt()
        self.type(f"{line}\r")

    def leave(self):
        self.await_prompt()
        self.type("\x04")
        assert self.finish() == 0, self.text[-3000:]

    def finish(self):
        deadline = time.monotonic() + 90
        while self._read(deadline):
            pass
        assert "Traceback" not in self.text, self.text
        return self._process.wait(10)

    def _read(self, deadline):
        if not select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0]:
            return False
        try:
            data = os.read(self._master, 65536)
        except OSError:
            return False
        self.raw += data
        return bool(data)
