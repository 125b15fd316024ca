"""`load`: where the database goes, several files, and what is left after a failure."""
import json
import os
import resource
import signal
import sqlite3
import subprocess
import time

from harness import TRACETUI, Case


def spans(count, start=0, **more):
    return json.dumps(
        {
            "traceEvents": [
                {"ph": "X", "name": "f", "ts": start + 2 * i, "dur": 1} for i in range(count)
            ],
            **more,
        }
    )


class Loading(Case):
    def names(self):
        return sorted(path.name for path in self.dir.iterdir())

    def test_names_and_mode(self):
        self.write("a.json", spans(1))
        for _ in range(2):
            self.assertEqual(self.tracetui("load", "a.json", umask=0).stdout, b"")
        self.assertEqual(self.names(), ["a.json", "trace-2.db", "trace.db"])
        self.assertEqual((self.dir / "trace.db").stat().st_mode & 0o777, 0o600)

    def test_a_profile_is_reported_by_its_samples(self):
        done = self.tracetui("load", self.write("p.folded", "a;b;a 1200\na 34\n"), "-o", "p.db")
        self.assertIn(b"wrote p.db: 1,234 samples, 1 thread", done.stderr)

    def test_awkward_names(self):
        for name in ("file:x?mode=rw#%41.db", ":memory:", "a b'\n.db"):
            self.tracetui("load", "-", "-o", name, input=spans(3).encode())
            self.assertEqual(self.rows("info", name)["calls"], 3)

    def test_nothing_is_overwritten_unasked(self):
        trace, old = self.write("a.json", spans(1)), self.write("old.db", "precious")
        self.assertIn("--force", self.refusal("load", trace, "-o", old))
        self.refusal("load", self.write("bad", "hello"), "-o", old, "--force")
        self.assertEqual(old.read_text(), "precious")
        self.assertIn(
            "the trace itself", self.refusal("load", trace, "-o", trace, "--force", status=2)
        )
        os.mkfifo(self.dir / "pipe")
        self.assertIn("not a plain file", self.refusal("load", trace, "-o", "pipe", "--force"))
        self.tracetui("load", trace, "-o", old, "--force")
        self.assertEqual(self.rows("info", old)["calls"], 1)

    def test_bad_input_gets_one_line_and_leaves_nothing(self):
        self.write("good.json", spans(1))
        inputs = {
            "empty": "",
            "prose": "Dear diary,\n",
            "other.json": '{"a": 1}',
            "none.json": "[]",
            "binary": bytes(range(256)),
            "broken.gz": b"\x1f\x8b\x08\0garbage",
        }
        for name, content in inputs.items():
            self.write(name, content)
        before = self.names()
        for name in [*inputs, "absent", "."]:
            self.assertRegex(
                self.refusal("load", "good.json", name, "-o", "x.db"),
                rf"\Atracetui: {name}: .+\n\Z",
            )
        self.assertEqual(self.names(), before)

    def test_a_full_disk_at_any_point(self):
        trace, old = self.write("a.json", spans(150_000)), self.write("old.db", "precious")
        size = self.load(trace).stat().st_size
        before = self.names()
        for limit in (0, 20_000, 300_000, size // 2, size - 5000):
            message = self.refusal(
                "load",
                trace,
                "-o",
                old,
                "--force",
                preexec_fn=lambda: (resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))),
            )
            self.assertRegex(message, r"\Atracetui: .*(too large|full|I/O error)\n\Z")
            self.assertEqual((self.names(), old.read_text()), (before, "precious"))

    def test_an_interrupted_browse_leaves_nothing(self):
        process = subprocess.Popen(
            [TRACETUI, "-"], stdin=subprocess.PIPE, env={**os.environ, "TMPDIR": self.dir}
        )
        while not self.names() and process.poll() is None:
            time.sleep(0.01)
        process.stdin.write(b"[" + b" " * 200_000)
        process.send_signal(signal.SIGTERM)
        process.communicate()
        self.assertEqual((process.returncode, self.names()), (-signal.SIGTERM, []))

    def starts(self, *contents):
        paths = [self.write(f"{i}.trace", content) for i, content in enumerate(contents)]
        self.tracetui("load", *paths, "-o", "both.db", "--force")
        return [call["start_ns"] for call in self.rows("calls", "both.db")], self.notices("both.db")

    def test_files_share_one_clock(self):
        self.assertEqual(self.starts(spans(1, 500), spans(1, 200)), ([0, 300_000], {}))
        epoch = 1_700_000_000
        strace = f"5 {epoch}.000070 getpid() = 5 <0.000001>\n"
        self.assertEqual(
            self.starts(spans(1, 20, baseTimeNanoseconds=epoch * 10**9), strace),
            ([0, 50_000], {}),
        )
        by_day = "5 22:13:21.000000 getpid() = 5 <0.000001>\n"
        self.assertEqual(self.starts(spans(1, epoch * 10**6), by_day), ([0, 10**9], {}))
        self.assertEqual(
            self.starts(spans(1, 20), strace),
            ([0, 0], {"files on another clock, moved to start with the rest": 1}),
        )


class Databases(Case):
    def altered(self, sql):
        db = self.load(spans(300))
        with sqlite3.connect(db) as connection:
            connection.executescript(sql)
        return db

    def test_foreign_newer_and_altered(self):
        self.assertIn(
            "not one of tracetui's", self.refusal("info", self.altered("PRAGMA application_id = 1"))
        )
        self.assertIn(
            "needs a newer tracetui", self.refusal("info", self.altered("PRAGMA user_version = 99"))
        )
        endless = self.altered(
            "DROP TABLE notice; CREATE VIEW notice AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL "
            "SELECT id + 1 FROM n) SELECT id, id AS kind, id AS count, id AS place FROM n"
        )
        self.assertIn("notice is missing or altered", self.refusal("info", endless))

    def test_values_out_of_range(self):
        for change in (
            "call SET up = -5",
            "call SET depth = 1e9",
            "call SET descendants = 1e6",
            "call SET function = 77",
            "lane SET call_count = 1e12",
            "lane SET thread = 9",
            "trace SET duration = -1",
        ):
            self.assertIn(
                "damaged", self.refusal("calls", self.altered(f"UPDATE {change}")), change
            )
        db = self.altered("UPDATE era SET functions = NULL, paths = x'05ffff'")
        self.assertIn("damaged", self.refusal("top", db))
        for stored in ("#", "#[1]", '#{"a":[99999999999999999999]}'):
            db = self.altered(f"REPLACE INTO call_value VALUES (1, '{stored}', NULL, NULL)")
            self.assertIn("damaged", self.refusal("calls", db), stored)

    def test_a_cut_database(self):
        whole = self.load(spans(3000)).read_bytes()
        for size in (16, 100, 5000, len(whole) // 2, len(whole) - 4096):
            self.assertIn("damaged", self.refusal("calls", self.write("cut.db", whole[:size])))

    def test_users_own_tables_do_no_harm(self):
        db = self.altered(
            "CREATE TABLE mine (x); CREATE INDEX by_function ON call (function); VACUUM"
        )
        self.assertEqual(self.top(db)["f"]["calls"], 300)

    def test_queries_leave_the_file_as_it_is(self):
        db = self.load(spans(3))
        before = db.read_bytes(), sorted(self.dir.iterdir())
        for sql in (
            "DELETE FROM call",
            "CREATE TABLE t (x)",
            "CREATE TEMP TABLE t (x)",
            "ATTACH 'other.db' AS other",
            "VACUUM INTO 'copy.db'",
            "PRAGMA user_version = 5",
            "PRAGMA writable_schema = 1",
            "SELECT load_extension('x')",
            "SELECT 1; DROP TABLE call",
            "UPDATE sqlite_master SET sql = ''",
            "",
        ):
            self.assertRegex(self.refusal("sql", db, sql), "^tracetui: ", sql)
        self.assertEqual((db.read_bytes(), sorted(self.dir.iterdir())), before)
