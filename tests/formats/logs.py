"""Logs beside traces."""
import json
import os

from harness import Case

NOON = 1767182400  # 2025-12-31 12:00:00 UTC


def trace(start):
    def call(name, tid, seconds):
        return {"ph": "X", "name": name, "pid": 700, "tid": tid, "ts": (start + seconds) * 10**6,
                "dur": 10**6}
    return [call("first", 700, 0), call("second", 700, 1), call("aside", 701, 1),
            {"ph": "M", "name": "thread_name", "pid": 700, "tid": 701, "args": {"name": "pool 1"}}]


class Logs(Case):
    def with_log(self, log, *options, start=NOON):
        return self.load(trace(start), "--log", self.write("app.log", log), *options)

    def places(self, db):
        return [(row["time_ns"] / 1e9, row["function"]) for row in self.rows("output", db)]

    def test_stamps(self):
        for stamp in ("2025-12-31T12:00:01.5Z", "2025-12-31 12:00:01,500 - INFO", "12:00:01.5",
                      "2025-12-31T14:30:01.5+02:30", "[2025/12/31 07:00:01.500 -0500]",
                      "10.0.0.1 - - [31/Dec/2025:13:00:01.5 +0100]", "Dec 31 12:00:01.5 host",
                      "I1231 12:00:01.500000", f"{NOON + 1}.5", f"{NOON + 1}500", "[    1.500]",
                      f"ts={NOON + 1}500000000", "Dec 31, 2025 12:00:01.5 PM"):
            with self.subTest(stamp):
                db = self.with_log(f"{stamp} hello\r\n")
                self.assertEqual(self.places(db), [(1.5, "second")])
                self.assertEqual(self.rows("output", db)[0]["text"], f"{stamp} hello")
                self.assertEqual(self.notices(db), {})

    def test_twelve_hour_clock(self):
        for stamp, hours in (("1:00:01.5\u202fPM", 1), ("10:00:01.5 PM", 10),
                             ("12:00:01.5 AM", -12)):
            db = self.with_log(f"2025-12-31 {stamp} hello\n", start=NOON + hours * 3600)
            self.assertEqual(self.places(db), [(1.5, "second")])

    def test_coarse_times_are_reported(self):
        db = self.load("12:00:00.25 read(0) = 0 <1.0>\n12:00:01.25 pause() = 0 <1.0>\n",
                       "--log", self.write("log", "12:00:00 early\n12:00:01 late\n"))
        self.assertEqual(self.places(db), [(0, "read"), (0.75, "read")])
        notice, = self.rows("info", db)["notices"]
        self.assertIn("may be on the wrong call", notice["kind"])
        self.assertIn("steps of 1.00 s", notice["place"])
        self.assertEqual(self.notices(self.with_log("12:00:00 a\n12:00:01.125 b\n")), {})

    def test_local_time(self):
        self.tracetui("load", self.write("trace", json.dumps(trace(NOON))), "-o", "db", "--log",
                      self.write("log", "2025-12-31 21:00:00.5 hello\n"),
                      env={**os.environ, "TZ": "JST-9"})
        self.assertEqual(self.places("db"), [(0.5, "first")])

    def test_threads_and_lines_with_no_time(self):
        db = self.with_log("banner\n12:00:00.5 a\n12:00:01.25 app[700] [pool 1] failed\n"
                           "  at 10:00:00 in trace\n12:00:01.5 tid=701\n12:00:01.75 701 items\n")
        self.assertEqual(self.places(db), [(0.5, "first")] * 2 + [(1.25, "aside")] * 2
                         + [(1.5, "aside"), (1.75, "second")])

    def test_json_lines(self):
        db = self.with_log(json.dumps({"pid": 700, "level": "error", "msg": "no café", "tid": 701,
                                       "time": (NOON + 1) * 1000 + 500, "user": "A B"}))
        row, = self.rows("output", db)
        self.assertEqual((row["text"], row["stream"], row["function"]),
                         ('error no café pid=700 tid=701 user="A B"', str(self.dir / "app.log"),
                          "aside"))

    def test_offset_mends_a_clock_that_is_reported(self):
        log = "2025-12-31 14:00:00.5 hello\n"
        notice, = self.rows("info", self.with_log(log))["notices"]
        self.assertIn("do not overlap", notice["kind"])
        self.assertRegex(notice["place"], "app.log, its first line, 2h.* after")
        db = self.with_log(log, "--log-offset", "-2h")
        self.assertEqual((self.places(db), self.notices(db)), ([(0.5, "first")], {}))

    def test_trace_with_a_clock_of_its_own(self):
        self.assertEqual(self.places(self.with_log("[901.5] a\n", start=900)), [(1.5, "second")])
        db = self.with_log("08:00:00 a\n08:00:01 b\n", "--log-offset", "250ms", start=900)
        self.assertEqual(self.places(db), [(0.25, "first"), (1.25, "second")])
        self.assertIn("no time of day", "".join(self.notices(db)))

    def test_trace_with_times_of_day(self):
        db = self.load("23:59:59.0 pause() = 0 <3.0>\n",
                       "--log", self.write("log", "2026-01-01T00:00:01Z hello\n"))
        self.assertEqual(self.places(db), [(2, "pause")])

    def test_two_logs_and_calls_that_never_ended(self):
        events = [{"ph": phase, "name": name, "pid": 1, "tid": 1, "ts": seconds * 10**6}
                  for phase, name, seconds in (("B", "main", 0), ("B", "f", 1), ("E", "f", 3))]
        db = self.load(events, "--log", self.write("a", "[2.0] a\n"),
                       "--log", self.write("b", "[0.5] b\n[60.0] later\n"))
        self.assertEqual(self.places(db), [(0.5, "main"), (2, "f"), (60, None)])
        self.assertEqual([call["duration_ns"] for call in self.rows("calls", db)],
                         [3 * 10**9, 2 * 10**9])

    def test_with_no_times_lines_come_last(self):
        log = self.write("log", "12:00:00 timed\n")
        for content, texts in (("a;b 1\n", []), ('write(1, "hi\\n", 3) = 3\n', ["hi"])):
            db = self.load(content, "--log", log)
            self.assertEqual([row["text"] for row in self.rows("output", db)],
                             [*texts, "12:00:00 timed"])
            self.assertEqual(list(self.notices(db)),
                             ["log lines put last and on no call, since the trace has no times"])
        db = self.with_log("a\nb\n")
        self.assertEqual(self.places(db), [(2, None)] * 2)
        self.assertIn("they have no times", "".join(self.notices(db)))

    def test_refusals(self):
        path, log = self.write("trace", json.dumps(trace(NOON))), self.write("log", "\0\1\2")
        self.assertIn("log: is not text", self.refusal("load", path, "--log", log))
        self.assertIn("is the log itself",
                      self.refusal("load", path, "--log", log, "-o", log, "--force", status=2))
        self.assertIn("such as", self.refusal("load", path, "--log", log, "--log-offset", "3",
                                              status=2))
        self.assertEqual(list(self.dir.glob("*.db")), [])
