"""What the tests of recording share."""
import os
import pathlib
import shutil
import subprocess
import textwrap
import time

from harness import TRACETUI, Case

# The interpreters to try, such as the oldest and the newest, with colons between.
PYTHONS = [path for path in os.environ.get("TRACETUI_PYTHONS", "").split(":") if path]
PYTHONS = PYTHONS or [shutil.which("python3")]

os.environ.pop("PYTHONUNBUFFERED", None)
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"


def versions_of(name, variable):
    """The system's program of this name, and then those that a variable lists."""
    paths = [shutil.which(name), *os.environ.get(variable, "").split(":")]
    return [path for path in paths if path] or [name]


def on_each(runtime, paths):
    """Gives a decorator that runs a test once for each path, as the attribute `runtime`."""
    def decorate(test):
        def run(self):
            for path in paths:
                setattr(self, runtime, path)
                with self.subTest(str(path)):
                    test(self)
        return run
    return decorate


on_each_python = on_each("python", PYTHONS)


class Recording(Case):
    python = PYTHONS[0]

    def setUp(self):
        super().setUp()
        self.db = self.dir / "recorded.db"

    def diff_of_regions(self, command):
        """What diff tells of two runs that differ in $REGION, whose value must not be kept."""
        self.record(command, env={**os.environ, "REGION": "elbonia"})
        self.assertNotIn(b"elbonia\0", self.db.read_bytes())
        self.db.rename(self.dir / "first.db")
        self.record(command, env={**os.environ, "REGION": "us"})
        return self.tracetui("diff", "first.db", self.db, status=1).stderr

    def script(self, source, name="program.py"):
        return [self.python, self.write(name, textwrap.dedent(source))]

    def python_version(self):
        return int(self.run_program(self.python, "-V").stdout.split(b".")[1])

    def compile(self, source, *flags, name="program.c", compiler="cc", instrument=True):
        path = self.write(name, textwrap.dedent(source))
        traced = ["-finstrument-functions"] if instrument else []
        self.run_program(self.need_program(compiler), "-g", "-w", "-pthread", "-D_GNU_SOURCE",
                         *traced, path, *flags, "-o", path.with_suffix(""))
        return [path.with_suffix("")]

    def recorder(self, command, *options):
        return [TRACETUI, "record", "--force", "-o", self.db, *options, "--", *command]

    def record(self, command, *options, **how):
        return self.run_program(*self.recorder(command, *options), **how)

    def compare(self, command, *options, **how):
        """Records a program, which must do just what it does untraced, with all its output kept."""
        plain = self.run_program(*command, status=None, **how)
        traced = self.record(command, "--quiet", *options, status=plain.returncode, **how)
        self.assertEqual((traced.stdout, traced.stderr), (plain.stdout, plain.stderr))
        self.assert_captured(traced)
        return traced

    def assert_captured(self, done):
        self.assertEqual((self.raw("stdout"), self.raw("stderr")), (done.stdout, done.stderr))

    def start(self, command, *options):
        """A recording that runs beside the test, which talks to the program through pipes."""
        words = [str(word) for word in self.recorder(command, *options)]
        process = subprocess.Popen(words, cwd=self.dir, stdin=subprocess.PIPE, bufsize=0,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not (result := condition()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
        return result

    def raw(self, stream):
        return self.tracetui("output", self.db, "--raw", "--stream", stream).stdout

    def info(self):
        return self.rows("info", self.db)

    def calls(self, function="*"):
        return self.rows("calls", self.db, "--function", function)

    def call(self, function):
        (only,) = self.calls(function)
        return only

    def counts(self):
        return {name: row["calls"] for name, row in self.top(self.db).items()}

    def printers(self):
        """The function that printed each line."""
        return {row["text"]: row["function"] for row in self.rows("output", self.db)}

    def stack_of(self, text):
        (line,) = [row["line"] for row in self.rows("output", self.db) if row["text"] == text]
        return [row["function"] for row in self.rows("stack", self.db, "--line", line)]

    def callers(self, function):
        """The distinct parents of a function's calls."""
        rows = self.rows("sql", self.db, "SELECT DISTINCT p.function FROM calls c JOIN calls p "
                         f"ON p.call_id = c.parent_id WHERE c.function = '{function}'")
        return {row["function"] for row in rows}

    def runs(self):
        return {row["name"]: row for row in self.rows("runs", self.db)}

    def endings(self):
        return {name: (row["outcome"], row["status"]) for name, row in self.runs().items()}

    def raise_of(self, name):
        last = self.rows("stack", self.db, "--run", self.runs()[name]["run"])[-1]
        return last["function"], last["at_line"]

    def run_told_by(self, part):
        line = next(row["line"] for row in self.rows("output", self.db) if part in row["text"])
        told = self.tracetui("stack", self.db, "--line", line).stderr.decode()
        return next((name for name, row in self.runs().items()
                     if f"about run {row['run']};" in told), None)

    def gaps(self):
        return [row for row in self.rows("timeline", self.db)
                if row["function"] == "(not recorded)"]

    def has_gap(self):
        """However short."""
        return "(not recorded)" in self.text("tree", self.db)

    @property
    def raw_directory(self):
        return pathlib.Path(f"{self.db}.recording")

    @property
    def raw_files(self):
        """The directory that has the files of a running recording."""
        pointer = self.raw_directory / "elsewhere"
        return pathlib.Path(pointer.read_text()) if pointer.exists() else self.raw_directory

    def on_small_disk(self, size, script, *words):
        """Runs a script in a new file system. Its last database is brought out as self.db."""
        private = [self.need_program("unshare"), "--map-root-user", "--mount"]
        if self.run_program(*private, "true", status=None).returncode:
            self.skipTest("needs a mount namespace")
        (self.dir / "small").mkdir()
        return self.run_program(
            *private, "sh", "-ec", f"mount -t tmpfs -o size={size} none small; cd small; {script}; "
            f"cp $(find . {self.dir}/tracetui-* -name t.db 2>/dev/null) {self.db}", "sh",
            self.recorder([])[0], *words, env={**os.environ, "TMPDIR": str(self.dir)})
