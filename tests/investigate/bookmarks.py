"""tracetui bookmarks."""
import concurrent.futures
import os
import shutil
import unittest.mock

import made_up
from made_up import Call


class Bookmarks(made_up.Case):
    def setUp(self):
        super().setUp()
        patch = unittest.mock.patch.dict(os.environ, XDG_STATE_HOME=str(self.dir / "state"))
        patch.start()
        self.addCleanup(patch.stop)
        self.db = self.trace(Call("main", *[Call("f", f"line {n}") for n in range(8)]))

    def notes(self, db=None):
        return [row["note"] for row in self.rows("bookmarks", db or self.db)]

    def test_add_change_and_remove(self):
        before = self.db.read_bytes()
        self.tracetui("bookmarks", self.db, "--add", "later", "--line", "3")
        self.tracetui("bookmarks", self.db, "--add", "first try", "--call", "2")
        self.tracetui("bookmarks", self.db, "--add", 'é "x"\n\x1b[31m', "--call", "2")
        self.assertEqual(self.notes(), ['é "x"\n\x1b[31m', "later"])
        self.assertNotIn("\x1b", self.text("bookmarks", self.db))
        self.tracetui("bookmarks", self.db, "--remove", "1")
        row, = self.rows("bookmarks", self.db)
        self.assertEqual((row["call_id"], row["line"], row["function"]), (4, 3, "f"))
        self.assertIn("no bookmark 2", self.refusal("bookmarks", self.db, "--remove", "2"))
        self.assertEqual(self.db.read_bytes(), before)

    def test_they_follow_the_trace_and_no_other(self):
        self.tracetui("bookmarks", self.db, "--add", "here", "--call", "2")
        self.assertEqual(self.notes(shutil.copy(self.db, self.dir / "copy.db")), ["here"])
        self.assertEqual(self.notes(self.dir / "input"), ["here"])
        self.assertEqual(self.notes(self.trace(Call("other"))), [])

    def test_sessions_do_not_undo_each_other(self):
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: self.tracetui("bookmarks", self.db, "--add", n, "--line", n),
                          range(1, 9)))
        self.assertEqual(self.notes(), list("12345678"))

    def test_times_keep_every_digit(self):
        time = 2 ** 53 + 1
        db = self.load([{"ph": "X", "name": "f", "ts": 0, "dur": 2 ** 44}])
        self.tracetui("bookmarks", db, "--add", "start", "--call", "1")
        file, = (self.dir / "state").rglob("*.jsonl")
        file.write_text(f'{{"time_ns": {time}, "call_id": 0, "line": 0, "note": "a\\u0000b"}}\n')
        self.tracetui("bookmarks", db, "--add", "start", "--call", "1")
        row = self.rows("bookmarks", db)[1]
        self.assertEqual((row["time_ns"], row["note"]), (time, "a\ufffdb"))
        file.write_text(file.read_text() + '{"time_ns": 0, "call_id": 2, "line": 0}')
        self.assertIn('line 3: "call_id" must be', self.refusal("bookmarks", db))

    def test_the_file_is_private_and_never_lost(self):
        self.tracetui("bookmarks", self.db, "--add", "here", "--call", "2")
        file, = (self.dir / "state").rglob("*.jsonl")
        self.assertEqual(file.stat().st_mode & 0o077, 0)
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
        self.assertEqual(self.notes(), ["here"])
        damaged = file.read_bytes() + b'{"time_ns": 1'
        file.write_bytes(damaged)
        self.assertIn("entry 2", self.refusal("bookmarks", self.db, "--add", "x", "--call", "1"))
        self.assertEqual(file.read_bytes(), damaged)
