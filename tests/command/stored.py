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
