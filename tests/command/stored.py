"""What users stored with an earlier format version opens, whole."""
import gzip
import os
import shutil
import sqlite3
from contextlib import closing

import released
from harness import SOURCE, TRACETUI, Case

ANSWERS = released.stored_answers()
DATABASES = [trace for trace in ANSWERS if trace.endswith(".db")]


def as_released(actual, expected):
    """Leaves out of an answer the keys that rows have gained since."""
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return [as_released(*pair) for pair in zip(actual, expected)]
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: value for key, value in actual.items() if key in expected}
    return actual


class Released(Case):
    def setUp(self):
        super().setUp()
        released.unpack(self.dir)

    def check_answers(self, trace, commands=None):
        for question, expected in ANSWERS[trace]:
            if not commands or question[0] in commands:
                actual = released.answer(TRACETUI, self.dir, question)
                self.assertEqual(as_released(actual, expected), expected, question)

    def files(self):
        return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
                for path in self.dir.rglob("*")}

    def execute(self, name, sql):
        with closing(sqlite3.connect(self.dir / name)) as connection, connection:
            return connection.execute(sql).fetchall()

    def upgrade(self, trace):
        self.tracetui("load", trace, "-o", "new.db")
        (self.dir / "new.db").replace(self.dir / trace)


class Version1(Released):
    def test_the_fixtures_fill_every_table(self):
        tables = self.execute("jobs.db", "SELECT name FROM sqlite_schema WHERE type = 'table'")
        for (table,) in tables:
            self.assertTrue(any(self.execute(db, f"SELECT 1 FROM {table}") for db in DATABASES),
                            table)
        for db in DATABASES:
            self.assertEqual(self.execute(db, "PRAGMA user_version"), [(1,)])

    def test_answers_are_the_same_and_nothing_is_changed(self):
        before = self.files()
        for trace in ANSWERS:
            self.check_answers(trace)
        self.assertEqual(self.files(), before)

    def test_in_a_directory_that_cannot_be_written(self):
        program = shutil.copy(TRACETUI, self.dir)
        for path in (self.dir, *self.dir.rglob("*")):
            path.chmod(0o555)
        self.addCleanup(self.run_program, "chmod", "-R", "u+w", ".")
        user = {"user": 65534} if os.getuid() == 0 else {}
        for trace in ("jobs.db", "totals.db.recording"):
            done = self.run_program(program, "output", trace, env={}, **user)
            self.assertIn(b"failed: no such coupon", done.stdout)

    def test_upgrading_keeps_answers_ids_and_bookmarks(self):
        self.execute("jobs.db", "CREATE TABLE mine AS SELECT 7 AS x")
        self.execute("jobs.db", "CREATE VIEW events AS SELECT x FROM mine")
        for trace in DATABASES:
            self.upgrade(trace)
            self.assertEqual(self.execute(trace, "PRAGMA user_version"), [(2,)])
            self.assertEqual(self.execute(trace, "PRAGMA integrity_check"), [("ok",)])
        for trace in DATABASES:
            self.check_answers(trace, None if trace in ("jobs.db", "events.db") else ["calls"])
        self.assertEqual(self.execute("jobs.db", "SELECT x FROM events"), [(7,)])
        self.assertEqual(self.execute("events.db", "SELECT kind, name FROM events"),
                         [("instant", "bell"), ("instant", "closing")])

    def test_what_rows_have_gained(self):
        self.assertEqual({row["name"]: row["outcome"] for row in self.rows("runs", "jobs.db")},
                         {"job 1": None, "job 2": "failed", "job 3": None, "job 4": "unfinished"})
        source = (released.FIXTURES / "shop.py").read_text().splitlines()
        stack = self.rows("stack", "jobs.db", "--line", 2)
        self.assertEqual([source[row["at_line"] - 1].strip()[:11] for row in stack],
                         ["main()", "job(Order(n", "label(order", 'print(f"ord'])
        self.assertEqual({row["at_file"] for row in stack}, {"/srv/shop/shop.py"})


class Handled(Released):
    """What people do to an SQLite file, in each format version."""

    COMMANDS = ["top", "calls", "output", "timeline", "bookmarks"]

    def versions(self):
        yield 1
        released.unpack(self.dir)
        for trace in ("jobs.db", "events.db"):
            self.upgrade(trace)
        yield 2

    def test_dump_and_restore(self):
        self.need_program("sqlite3")
        for _ in self.versions():
            for trace in ("jobs.db", "events.db"):
                dump = self.run_program("sqlite3", trace, ".dump").stdout
                (self.dir / trace).unlink()
                self.run_program("sqlite3", trace, input=b"PRAGMA page_size = 1024;" + dump)
                self.assertEqual(self.execute(trace, "PRAGMA application_id"), [(0,)])
                self.check_answers(trace, self.COMMANDS + ["export"])

    def test_views_added_dropped_or_replaced(self):
        endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT * FROM n"
        for _ in self.versions():
            for sql in ("CREATE VIEW mine AS SELECT count(*) AS n FROM functions",
                        "CREATE VIEW broken AS SELECT unknown(x) FROM absent",
                        "CREATE INDEX by_function ON call (function)", "DROP VIEW output",
                        "DROP VIEW runs", f"CREATE VIEW runs AS {endless}",
                        "DROP VIEW calls", f"CREATE VIEW calls AS {endless}", "VACUUM"):
                self.execute("jobs.db", sql)
            self.check_answers("jobs.db", ["sql", "runs", "lens"])
            self.assertEqual(self.rows("sql", "jobs.db", "SELECT n FROM mine"), [{"n": 13}])
            self.tracetui("lens", "jobs.db", "http", timeout=60)

    def test_a_table_of_ones_own_with_a_name_that_came_later(self):
        self.execute("jobs.db", "CREATE TABLE stream AS SELECT 1 AS id, 'mine' AS name")
        self.check_answers("jobs.db", ["output"])
        self.assertIn("stream already exists", self.refusal("load", "jobs.db", "-o", "new.db"))
        self.assertEqual(list(self.dir.glob("new.db*")), [])

    def test_changes_in_a_wal_are_seen(self):
        for version in self.versions():
            with closing(sqlite3.connect(self.dir / "jobs.db")) as writer:
                writer.executescript("PRAGMA journal_mode = WAL;"
                                     "UPDATE function SET name = 'cost' WHERE name = 'price';"
                                     "BEGIN; UPDATE function SET name = 'uncommitted'")
                self.assertEqual(self.top("jobs.db")["cost"]["calls"], 123)
                # As copied from another machine, with no shared memory.
                (self.dir / "copy").mkdir(exist_ok=True)
                for name in ("jobs.db", "jobs.db-wal"):
                    self.run_program("cp", name, "copy")
            before = self.files()
            self.assertIn("cost", self.top("copy/jobs.db"))
            self.assertIn("cost", self.top("jobs.db"))
            self.assertEqual(self.files(), before)
            self.tracetui("load", "copy/jobs.db", "-o", f"from-{version}.db")
            self.assertIn("cost", self.top(f"from-{version}.db"))


class Stored(Case):
    def test_version_1(self):
        """samples/orders.py, recorded with --args --lines."""
        packed = (SOURCE / "tests/fixtures/orders-v1.db.gz").read_bytes()
        db = self.write("old.db", gzip.decompress(packed))
        (line,) = self.rows("output", db, "--grep", "total is")
        self.assertEqual(line["text"], "order 1042: total is -3.50")
        stack = self.rows("stack", db, "--line", line["line"])
        self.assertEqual(
            [call["function"] for call in stack], ["<module>", "main", "process", "check_total"]
        )
        self.assertEqual(stack[-1]["args"]["strict"], "False")
        self.assertEqual(self.top(db)["look_up"]["calls"], 18)
        self.assertEqual(self.top(db, "--from", "1ns")["apply_coupon"]["calls"], 7)
        self.assertIn("Warehouse.work", self.text("timeline", db))
        hits = {row["text"]: row["hits"] for row in self.rows("lines", db)}
        self.assertEqual(hits["return PRICES[item]"], 18)
        self.assertIn(b"\x1b[31morder 1042", self.tracetui("output", db, "--raw").stdout)
