"""Each allocation or write fails in turn, or a kill comes: no harm, and always a message."""
import gzip
import itertools
import json
import os
import random
import resource
import signal
import sqlite3
import subprocess
import time

from harness import SAMPLES, SOURCE, TRACETUI, Case

EVENTS = [{"ph": "X", "name": "f", "ts": i * 10, "dur": 5, "args": {"i": i}} for i in range(3)] + [
    {"ph": "i", "cat": "INSTANT", "name": "print - hello\n", "ts": 1},
    {"ph": "C", "name": "heap", "ts": 2, "args": {"value": 1}},
]
CONTENT = (
    "SELECT * FROM calls",
    "SELECT * FROM arguments",
    "SELECT * FROM output",
    "SELECT * FROM counters",
    "SELECT * FROM functions",
    "SELECT * FROM threads",
    "PRAGMA integrity_check",
)


class Faults(Case):
    def setUp(self):
        super().setUp()
        self.db = self.dir / "out.db"

    def need_plain_build(self):
        if b"__asan_init" in open(TRACETUI, "rb").read():
            self.skipTest("a sanitizer has its own allocator; this runs in the plain build")

    def content(self, queries=CONTENT):
        connection = sqlite3.connect(self.db)
        self.addCleanup(connection.close)
        return [connection.execute(query).fetchall() for query in queries]

    def in_turn(self, variable, *command, step=1):
        """Gives each run in which the fault happened, with `out.db` precious before it."""
        self.need_plain_build()
        self.run_program(
            "cc",
            "-D_GNU_SOURCE",
            "-shared",
            "-fPIC",
            SOURCE / "tests/faults/failing.c",
            "-o",
            "failing.so",
        )
        for count in itertools.count(0, step):
            self.db.write_text("precious")
            (self.dir / "failed").unlink(missing_ok=True)
            done = self.tracetui(
                *command,
                status=None,
                env={**os.environ, "LD_PRELOAD": "./failing.so", variable: str(count)},
            )
            if not (self.dir / "failed").exists():
                self.assertEqual((done.returncode, count > 1), (0, True))
                return
            yield count, done

    def check_loads(self, variable, trace):
        command = ("load", trace, "-o", self.db, "--force")
        self.tracetui(*command)
        right = self.content()
        for count, done in self.in_turn(variable, *command):
            self.assertIn(done.returncode, (0, 1), count)
            if self.db.read_bytes() == b"precious":
                self.assertEqual(done.returncode, 1, count)
                self.assertRegex(done.stderr, b"^tracetui: .", count)
            else:
                self.assertEqual(self.content(), right, count)
            self.assertEqual(list(self.dir.glob("*partial*")), [], count)

    def test_each_allocation_of_a_load(self):
        self.check_loads("FAIL_ALLOCATION", self.write("t.json", json.dumps(EVENTS)))

    def test_each_allocation_of_a_query(self):
        db = self.load(EVENTS)
        right = self.text("calls", db)
        for count, done in self.in_turn("FAIL_ALLOCATION", "calls", db):
            if done.returncode:
                self.assertEqual(done.returncode, 1, count)
                self.assertRegex(done.stderr, b"^tracetui: .*memory", count)
            else:
                self.assertEqual(done.stdout.decode().replace("us", "µs"), right, count)

    def large_trace(self):
        return self.write(
            "t.json", json.dumps([{**EVENTS[0], "ts": i * 10} for i in range(15000)] + EVENTS[3:])
        )

    def test_each_write_of_a_load(self):
        self.check_loads("FAIL_WRITE", self.large_trace())

    def test_a_load_killed_at_each_write(self):
        for count, done in self.in_turn(
            "KILL_AT_WRITE", "load", self.large_trace(), "-o", self.db, "--force"
        ):
            self.assertEqual(
                (done.returncode, self.db.read_bytes()), (-signal.SIGKILL, b"precious"), count
            )

    def test_a_recorder_that_cannot_write_keeps_its_recording(self):
        command = ("record", "-o", self.db, "--force", "--", "sh", "-c", "echo hello")
        for count, done in self.in_turn("FAIL_WRITE", *command, step=5):
            self.assertEqual((done.returncode, self.db.read_bytes()), (1, b"precious"), count)
            self.assertIn(b"tracetui: ", done.stderr)
            if done.stdout:
                self.assertEqual(self.text("output", f"{self.db}.recording", "--raw"), "hello\n")
            self.run_program("rm", "-rf", f"{self.db}.recording")

    def test_a_recorder_killed_at_any_moment(self):
        self.run_program(
            "cc",
            "-finstrument-functions",
            "-pthread",
            SOURCE / "tests/bench/workload.c",
            "-o",
            "workload",
        )
        command = [TRACETUI, "record", "-o", self.db, "--force", "--", "./workload", "300000"]
        start = time.monotonic()
        self.run_program(*command)
        usual, rng = time.monotonic() - start, random.Random(1)
        for _ in range(12):
            self.db.write_text("precious")
            with subprocess.Popen(
                command,
                cwd=self.dir,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as recorder:
                recorder.stdout.readline()
                time.sleep(rng.random() * usual)
                os.killpg(recorder.pid, signal.SIGKILL)
            if self.db.read_bytes() == b"precious":
                self.tracetui("load", f"{self.db}.recording", "-o", self.db, "--force")
            self.assertEqual(
                self.content(
                    [
                        "PRAGMA integrity_check",
                        "SELECT calls FROM functions WHERE function = 'main'",
                    ]
                ),
                [[("ok",)], [(1,)]],
            )
            self.run_program("rm", "-rf", f"{self.db}.recording")

    def test_input_past_a_limit_is_refused_in_little_memory(self):
        self.need_plain_build()
        line = (SAMPLES / "words.strace").read_bytes()[:2000]
        inputs = {
            "limit of 64 MB": line + b"x" * (200 << 20),
            "limit of 500": b'[{"ph":"X","a":' + b"[" * (50 << 20),
            "limit of 100000": b"[" + b'{"ph":"B","name":"f","ts":1},' * 2_000_000,
        }
        for cause, content in inputs.items():
            message = self.refusal(
                "info",
                "-",
                input=gzip.compress(content, 1),
                preexec_fn=lambda: (
                    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
                ),
            )
            self.assertIn(cause, message)
