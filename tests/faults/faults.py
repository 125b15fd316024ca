"""Each allocation or write fails in turn, or a kill comes: no harm, and always a message."""
import contextlib
import gzip
import itertools
import json
import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import time

from harness import SOURCE, TRACETUI, Case

CALLS = [{"ph": "X", "name": "f", "ts": i * 10, "dur": 5, "args": {"i": i}} for i in range(15000)]
MOMENTS = [{"ph": "i", "cat": "INSTANT", "name": "print - hello\n", "ts": 1},
           {"ph": "C", "name": "heap", "ts": 2, "args": {"value": 1}}]
LOADED = [f"SELECT * FROM {view}"
          for view in ("calls", "arguments", "output", "counters", "functions", "threads")]
RECORDED = ["SELECT function, depth FROM calls", "SELECT text FROM output",
            "SELECT name, value FROM arguments"]
PROGRAM = """#include <stdio.h>
int greet(int times) { return printf("hello %d\\n", times); }
int main(void) { return !greet(1); }"""
# When libdw is out of memory, it gives the answer that it would for a stripped program.
LOSSES = b"were lost|No space|stopped early|for want of debug information"
TOLD = b"(tracetui|libarchive): .*(memory|space|full|I/O)"
PRECIOUS = b"an earlier file"


class Faults(Case):
    """Every command here replaces self.out, which holds PRECIOUS before it."""

    def setUp(self):
        super().setUp()
        self.out, self.recording = self.dir / "out", self.dir / "out.recording"
        self.replacing = ("-o", self.out, "--force")

    def content(self, queries):
        """The answers to the queries, or with none, the bytes."""
        if not queries:
            return self.out.read_bytes()
        connection = sqlite3.connect(self.out)
        self.assertEqual(connection.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
        answers = [connection.execute(query).fetchall() for query in queries]
        connection.close()
        return answers

    def start_afresh(self):
        self.out.write_bytes(PRECIOUS)
        # A keeper that has outlived its recorder may be moving the files back.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree((self.recording / "elsewhere").read_text(), ignore_errors=True)
        while self.recording.exists():
            shutil.rmtree(self.recording, ignore_errors=True)
        for path in [*self.dir.glob("failed"), *self.dir.glob("*partial*")]:
            path.unlink()

    def in_turn(self, fault, command, step=1):
        """Gives each run in which the fault happened."""
        self.need_plain_build()
        if not (self.dir / "failing.so").exists():
            self.run_program("cc", "-D_GNU_SOURCE", "-shared", "-fPIC",
                             SOURCE / "tests/faults/failing.c", "-o", "failing.so")
        for count in itertools.count(0, step):
            self.start_afresh()
            done = self.tracetui(*command, status=None, env={
                **os.environ, "LD_PRELOAD": "./failing.so", "FAULT": fault, "FAULT_AT": str(count),
                "TMPDIR": str(self.dir)})
            if not (self.dir / "failed").exists():
                self.assertEqual((done.returncode, count > 1), (0, True))
                return
            yield f"{fault} {count}: {done.stderr}", done

    def need_plain_build(self):
        with open(TRACETUI, "rb") as program:
            if b"__asan_init" in program.read():
                self.skipTest("a sanitizer has its own allocator; this runs in the plain build")

    def check(self, faults, command, queries, step=1):
        """The result is right, or else the earlier file is untouched and the cause is told."""
        self.tracetui(*command)
        right = self.content(queries)
        for fault in faults:
            for place, done in self.in_turn(fault, command, step):
                self.assertIn(done.returncode, (-signal.SIGKILL,) if fault == "kill" else (0, 1),
                              place)
                if self.out.read_bytes() != PRECIOUS:
                    self.assert_right_or_told(queries, right, done, place)
                elif fault != "kill":
                    self.assertEqual(done.returncode, 1, place)
                    self.assertRegex(done.stderr, TOLD, place)
                if fault != "kill":
                    self.assertEqual(list(self.dir.glob("*partial*")), [], place)
                if self.recording.exists() and done.stdout:
                    loaded = self.tracetui("load", self.recording, *self.replacing)
                    # A program that outlives its recorder is not traced to its end.
                    if fault == "allocation" and "exit" not in self.rows("info", self.out):
                        self.assertIn(self.content(queries)[1], ([], right[1]), place)
                    else:
                        self.assert_right_or_told(queries, right, loaded, place)

    def assert_right_or_told(self, queries, right, done, place):
        """A program cannot be run again, so its trace is kept even with a part missing."""
        content = self.content(queries)
        if queries != RECORDED or not re.search(LOSSES, done.stderr):
            self.assertEqual(content, right, place)

    def killed_at_random(self, command, has_begun):
        """Gives a turn after each kill, which comes at some time within a usual run."""
        start = time.monotonic()
        self.tracetui(*command)
        usual, chance = time.monotonic() - start, random.Random(1)
        for _ in range(10):
            self.start_afresh()
            with subprocess.Popen([TRACETUI, *command], cwd=self.dir, stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL, start_new_session=True) as process:
                has_begun(process)
                time.sleep(chance.random() * usual)
                os.killpg(process.pid, signal.SIGKILL)
            yield

    def loading(self, calls):
        trace = self.write("trace.gz", gzip.compress(json.dumps(CALLS[:calls] + MOMENTS).encode()))
        return "load", trace, *self.replacing

    def recording_of_c(self):
        self.run_program("cc", "-g", "-pg", "-mfentry", self.write("a.c", PROGRAM))
        return "record", "--args", *self.replacing, "./a.out"

    def test_each_allocation_of_a_load(self):
        self.check(["allocation"], self.loading(3), LOADED)

    def test_each_write_of_a_load(self):
        self.check(["write", "full", "kill"], self.loading(len(CALLS)), LOADED)

    def test_each_write_of_the_thread_that_finds_percentiles(self):
        calls = [{"ph": "X", "name": "f", "ts": i * 10**7, "dur": i * 7919 % 10**7}
                 for i in range(40000)]
        self.check(["write"], ("load", self.write("trace", json.dumps(calls)), *self.replacing),
                   ["SELECT * FROM functions"])

    def test_a_load_killed_at_any_moment(self):
        command = self.loading(len(CALLS))
        self.tracetui(*command)
        right = self.content(LOADED)
        for _ in self.killed_at_random(command, lambda process: None):
            if self.out.read_bytes() != PRECIOUS:
                self.assertEqual(self.content(LOADED), right)

    def test_each_allocation_of_a_query(self):
        db = self.load(CALLS[:3] + MOMENTS)
        right = self.text("calls", db)
        for place, done in self.in_turn("allocation", ("calls", db)):
            if done.returncode:
                self.assertEqual(done.returncode, 1, place)
                self.assertRegex(done.stderr, b"^tracetui: .*memory", place)
            else:
                self.assertEqual(done.stdout.decode().replace("us", "µs"), right, place)

    def test_each_write_of_an_export(self):
        db = self.load(CALLS[:3000] + MOMENTS)
        for to, queries in ("chrome", []), ("pprof", []), ("db", LOADED):
            self.check(["write", "full", "kill"], ("export", db, "--to", to, *self.replacing),
                       queries)

    def test_allocations_of_a_recorder(self):
        self.check(["allocation"], self.recording_of_c(), RECORDED,
                   step=int(os.environ.get("FAULT_STEP", "7")))

    def test_each_write_of_a_recorder(self):
        self.check(["write", "full"], self.recording_of_c(), RECORDED)

    def test_a_recorder_killed_at_any_moment(self):
        self.run_program("cc", "-finstrument-functions", "-pthread",
                         SOURCE / "tests/bench/workload.c", "-o", "workload")
        command = ("record", *self.replacing, "./workload", "300000")
        for _ in self.killed_at_random(command, lambda recorder: recorder.stdout.readline()):
            if self.out.read_bytes() == PRECIOUS:
                self.tracetui("load", self.recording, *self.replacing)
            self.assertEqual(self.content(["SELECT calls FROM functions WHERE function = 'main'"]),
                             [[(1,)]])
