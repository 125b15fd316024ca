"""What the command and screen tests share."""
import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

SOURCE = pathlib.Path(os.environ.get("TRACETUI_SOURCE", pathlib.Path(__file__).parents[2]))
SOURCE = SOURCE.resolve()
TRACETUI = os.environ.get("TRACETUI", str(SOURCE / "build" / "tracetui"))
SAMPLES = SOURCE / "samples"
SHARED = pathlib.Path(os.environ.get("TRACETUI_SHARED", SOURCE.parent / "shared"))

os.environ.update(LC_ALL="C.UTF-8", TZ="UTC")


class Case(unittest.TestCase):
    """Runs each test in an empty directory, self.dir."""

    def setUp(self):
        self.dir = pathlib.Path(tempfile.mkdtemp(prefix="tracetui-test-"))
        self.addCleanup(shutil.rmtree, self.dir)

    def need(self, present, what):
        """Skip visibly without `what`; where TRACETUI_NO_SKIPS is set, as in CI, fail."""
        if not present:
            (self.fail if os.environ.get("TRACETUI_NO_SKIPS") else self.skipTest)(f"needs {what}")
        return present

    def need_program(self, name):
        return self.need(shutil.which(name), name)

    def shared(self, relative):
        """Other people's files, which a clone does not have and nothing can install."""
        if not SHARED.exists():
            self.skipTest("needs ../shared")
        self.need((SHARED / relative).exists(), f"../shared/{relative}")
        return SHARED / relative

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run_program(self, *command, status=0, **options):
        """Run a command and check its exit status, unless that is None. Output is bytes."""
        options = {"cwd": self.dir, "timeout": 300, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([str(word) for word in command], capture_output=True, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr.decode(errors="replace"))
        return done

    def tracetui(self, *arguments, **options):
        return self.run_program(TRACETUI, *arguments, **options)

    def text(self, *arguments):
        return self.tracetui(*arguments).stdout.decode()

    def rows(self, *arguments):
        return json.loads(self.text(*arguments, "--format", "json"))

    def refusal(self, *arguments, status=1, **options):
        """The message of a command that must fail."""
        return self.tracetui(*arguments, status=status, **options).stderr.decode()

    def load(self, content, *options):
        """A database from a path, from a file's text, or from a list of Chrome events."""
        if not isinstance(content, pathlib.Path):
            content = self.write("input", json.dumps(content) if isinstance(content, list)
                                 else content)
        db = self.dir / f"loaded-{len(list(self.dir.glob('loaded-*')))}.db"
        self.tracetui("load", content, "-o", db, *options)
        return db

    def top(self, db, *options):
        return {row["function"]: row for row in self.rows("top", db, *options)}

    def notices(self, db):
        return {notice["kind"]: notice["count"] for notice in self.rows("info", db)["notices"]}
