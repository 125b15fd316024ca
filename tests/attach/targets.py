"""Programs that tests start, and then look at from outside."""
import os
import pathlib
import select
import shutil
import signal
import subprocess

from harness import TRACETUI
from recorder import Recording

HERE = pathlib.Path(__file__).parent
PATIENCE = 120
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def status_of(pid):
    lines = pathlib.Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def tracers_of(pid):
    return {int(status_of(tid)["TracerPid"]) for tid in os.listdir(f"/proc/{pid}/task")}


def line_of(name, mark):
    lines = (HERE / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


class Attaching(Recording):
    def build(self, name, *flags):
        return self.compile((HERE / name).read_text(), *flags, name=name, instrument=False)

    def spawn(self, *command, env=None, **options):
        """The process, with all that it starts, is killed after the test."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        process = subprocess.Popen([str(word) for word in command], cwd=self.dir, text=True,
                                   env={**os.environ, **(env or {})}, start_new_session=True,
                                   **options)
        self.enterContext(process)
        self.addCleanup(
            lambda: process.returncode is None and os.killpg(process.pid, signal.SIGKILL))
        return process

    def begin(self, *command, **options):
        process = self.spawn(*command, **options)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def ask(self, process, line=""):
        print(line, file=process.stdin, flush=True)
        self.assertTrue(select.select([process.stdout], [], [], PATIENCE)[0], "no answer")
        return process.stdout.readline().strip()

    def assert_ends_as_usual(self, process):
        self.assertEqual((process.communicate("", PATIENCE)[0], process.returncode), ("done\n", 7))

    def as_nobody(self):
        """Gives a tracetui that nobody may run, in a directory that nobody may write."""
        if os.geteuid():
            self.skipTest("needs root, to become another user")
        self.dir.chmod(0o777)
        return shutil.copy(TRACETUI, self.dir)
