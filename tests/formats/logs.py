"""Logs, beside traces and alone."""
import gzip
import json
import os
import tarfile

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

    def load_in(self, zone, log, *options):
        self.tracetui("load", self.write("trace", json.dumps(trace(NOON))), "-o", "db", "--force",
                      self.write("log", log), *options, env={**os.environ, "TZ": zone})
        return "db"

    def test_a_query_merges_the_files_that_it_is_given(self):
        early = self.write("a.log", "2027-01-01 11:30:00 one\n2027-01-01 11:30:02 three\n")
        late = self.write("b.log", "2027-01-01 11:30:01 two\n")
        self.assertEqual([row["text"].split()[-1] for row in self.rows("output", early, late)],
                         ["one", "two", "three"])
        self.assertEqual(self.rows("info", early, late)["output_lines"], 3)

    def test_zones(self):
        for stamp in ("2025-12-31 13:00:01.5 CET [77]", "2025-12-31 15:00:01.5 +03 [77]",
                      "12/31/2025 6:00:01.5 AM-0600", "31.12.2025 13:00:01,5 (MEZ)",
                      "Wed Dec 31 07:00:01.5 EST 2025", "Wed Dec 31 2025 13:00:01.5 GMT+0100 (CET)",
                      "+0800 2025-12-31 20:00:01.5", "2025-12-31 UTC 12:00:01.5", "12:00:01.5Z",
                      "2025-12-31\u00a012:00:01.5\u00a0UTC", "20251231T120001.5Z",
                      "2025-12-31T17:30:01.5+05:30[Asia/Kolkata]", "2025-12-31 9:00:01.5 UTC-3",
                      "2025-12-31 06:00:01.5 CST -0600", "2026-01-01 1:00:01.5 a.m. NZDT",
                      "2025-12-31 07:00:01:500 \u221205:00", "2025-12-31 21:00:01.5 -12 items",
                      "2025-12-31 21:00:01.5 GET /", "[Wed Dec 31 21:00:01.5 2025]",
                      "fe80::10:20:30 - - [31/Dec/2025:12:00:01.5 +0000]",
                      f"type=AVC msg=audit({NOON + 1}.500:7):"):
            with self.subTest(stamp):
                db = self.load_in("JST-9", f"{stamp} hello\n")
                self.assertEqual((self.places(db), self.notices(db)), ([(1.5, "second")], {}))

    def test_an_ambiguous_zone_is_reported_unless_it_is_the_local_one(self):
        log = "2025-12-31 20:00:01.5 CST hello\n"
        notice = self.rows("info", self.load_in("UTC", log))["notices"]
        self.assertRegex(json.dumps(notice), "ambiguous.*set TZ.*line 1, CST")
        db = self.load_in("CST-8", log)
        self.assertEqual((self.places(db), self.notices(db)), ([(1.5, "second")], {}))

    def test_times_in_json(self):
        for members in ({"__REALTIME_TIMESTAMP": f"{NOON + 1}500000"},
                        {"time": 0.25, "started_at": (NOON + 1) * 1000 + 500},
                        {"t": {"$date": "2025-12-31T12:00:01.500+00:00"}},
                        {"instant": {"epochSecond": NOON + 1, "nanoOfSecond": 5 * 10**8}},
                        {"user": {"created": 10**9}, "ts": NOON + 1.5},
                        {"record": {"time": {"timestamp": NOON + 1.5}}}):
            with self.subTest(members):
                db = self.with_log(json.dumps({**members, "msg": "hello"}))
                self.assertEqual((self.places(db), self.notices(db)), ([(1.5, "second")], {}))

    def test_a_member_can_be_named(self):
        log = json.dumps({"ts": NOON, "a": {"b": NOON + 1.5}})
        self.assertEqual(self.places(self.with_log(log, "--log-time", "a.b")), [(1.5, "second")])
        self.assertIn('no time in a member "c"',
                      self.refusal("load", self.write("log", log), "--log-time", "c"))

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
        self.assertIn("needs a log", self.refusal("load", path, "--log-offset", "1s"))
        self.assertIn("is the log itself",
                      self.refusal("load", path, "--log", log, "-o", log, "--force", status=2))
        self.assertIn("such as", self.refusal("load", path, "--log", log, "--log-offset", "3",
                                              status=2))
        self.assertEqual(list(self.dir.glob("*.db")), [])


class Alone(Case):
    WEB = "banner\n2025-12-31T12:00:00Z INFO up\n2025-12-31T12:00:02Z ERROR down\n  at f (x)\n"
    STORE = json.dumps({"time": NOON + 1, "level": "warn", "msg": "full"}) + "\n"
    MERGED = [(0, "info", "banner"), (0, "info", "2025-12-31T12:00:00Z INFO up"),
              (1, "warning", "2025-12-31 12:00:01.000 warn full"),
              (2, "error", "2025-12-31T12:00:02Z ERROR down"),
              (2, "error", "  at f (x)")]

    def lines(self, db, *options):
        return [(row["time_ns"] / 1e9, row["thread"], row["text"])
                for row in self.rows("output", db, *options)]

    def test_several_are_merged_and_filtered(self):
        db = self.load(self.write("web.log", self.WEB), self.write("rotated.log", ""),
                       self.write("store.gz", gzip.compress(self.STORE.encode())))
        self.assertEqual(self.lines(db), self.MERGED)
        self.assertEqual(self.lines(db, "--thread", "error"), self.MERGED[3:])
        self.assertEqual(self.lines(db, "--stream", "store.gz"), self.MERGED[2:3])
        self.assertEqual(self.lines(db, "--grep", "up$"), self.MERGED[1:2])

    def test_in_an_archive(self):
        with tarfile.open(self.dir / "logs.tgz", "w:gz") as archive:
            archive.add(self.write("web.log", self.WEB), "log/web.log")
            archive.add(self.write("store.log", self.STORE), "log/store.log")
        self.assertEqual(self.lines("logs.tgz"), self.MERGED)

    def test_line_ends(self):
        for end in ("\r", "\r\n"):
            log = self.write("log", self.WEB.replace("\n", end))
            self.assertEqual(self.lines(log), self.MERGED[:2] + self.MERGED[3:])
        self.assertEqual(self.top(self.load("a;b 1\ra;c 2\r" * 100000))["a"]["samples"], 300000)

    def test_with_no_times_its_name_tells(self):
        db = self.load(self.write("app.log.1", "starting\nERROR: no disk\n"))
        self.assertEqual([(row["thread"], row["text"]) for row in self.rows("output", db)],
                         [("other", "starting"), ("error", "ERROR: no disk")])
        self.assertIn("no times", "".join(self.notices(db)))

    def test_a_message_of_the_journal_in_bytes(self):
        log = json.dumps({"ts": NOON, "PRIORITY": "4", "MESSAGE": list(b"\033[1mlow\033[m")})
        self.assertEqual(self.lines(self.load(log)),
                         [(0, "warning", "2025-12-31 12:00:00.000 warning low")])

    def test_two_digit_years_are_reported(self):
        self.assertIn("two-digit", "".join(self.notices(self.load("25/12/31 12:00:00 INFO a\n"))))

    def test_a_date_is_read_or_reported(self):
        for form in ("[{}][12:00:00]", '"{}" "12:00:00"', "{};12:00:00", "{}.120000",
                     "\033[32m{} \033[33m12:00:00\033[m"):
            db = self.load("".join(form.format(date) + " INFO a\n"
                                   for date in ("2025-12-29", "20251231")))
            self.assertEqual((self.lines(db)[1][0], self.notices(db)), (2 * 86400, {}), form)
        db = self.load("2025-12-29T12:00:00 INFO a\n2025-365T12:00:00 INFO b\n")
        self.assertEqual(self.lines(db)[1][0], 2 * 86400)
        for line in ("août 19 11:08:37 host app: ERROR a\n", "2025-12-31 INFO 12:00:00 a\n"):
            self.assertIn("no known form", "".join(self.notices(self.load(line))))

    def test_levels(self):
        self.assertEqual(self.lines(self.load("<11>1 2025-12-31T12:00:00Z a\n"))[0][1], "error")
        texts = {"[error] 7#7: x": "error", "[core:warn] x": "warning", "level=debug x": "debug",
                 "- app - CRITICAL - x": "error", "Error x": "error",
                 "INFO no ERROR": "info", "app: error: x": "error",
                 "an error is in /ERROR/": "other", "\033[33mWRN\033[0m x": "warning"}
        log = "".join(f"12:00:00 {text}\n" for text in texts)
        self.assertEqual([line[1] for line in self.lines(self.load(log))], list(texts.values()))
        objects = (({"PRIORITY": "3"}, "error"), ({"PRIORITY": "6"}, "info"),
                   ({"s": "W"}, "warning"), ({"level": 40}, "warning"), ({"levelno": 40}, "error"),
                   ({"priority": 1}, "other"), ({"log": {"level": "debug"}}, "debug"),
                   ({"severityNumber": 17}, "error"), ({"log": "[warn] x\n"}, "warning"),
                   ({"record": {"level": {"name": "ERROR", "no": 40}}}, "error"))
        log = "".join(json.dumps({"ts": NOON, **members}) + "\n" for members, _ in objects)
        self.assertEqual([line[1] for line in self.lines(self.load(log))],
                         [level for _, level in objects])

    def days(self, db):
        return [line[0] / 86400 for line in self.lines(db)]

    def test_order_of_day_and_month(self):
        log = "01/02/2025 12:00:00 a\n01/03/2025 12:00:00 b\n"
        self.assertIn("--log-dates", "".join(self.notices(self.load(log))))
        for text, options, days in ((log, ["--log-dates", "mdy"], [0, 1]),
                                    (log, ["--log-dates", "dmy"], [0, 28]),
                                    (log + "01/13/2025 12:00:00 c\n", [], [0, 1, 11])):
            db = self.load(text, *options)
            self.assertEqual((self.days(db), self.notices(db)), (days, {}))

    def test_dates_with_no_year_cross_into_the_next(self):
        log = self.write("syslog", "Dec 30 12:00:00 host a: b\nJan  2 12:00:00 host a: c\n")
        os.utime(log, (NOON + 5 * 86400,) * 2)
        db = self.load(log)
        self.assertEqual(self.days(db), [0, 3])
        self.assertIn("no year", "".join(self.notices(db)))

    def test_a_banner_does_not_choose_the_clock(self):
        db = self.load("up since 08:00:00\n2025-12-30 12:00:00 a\n2025-12-31 12:00:00 b\n")
        self.assertEqual(self.days(db), [0, 0, 1])

    def test_a_log_is_not_taken_for_a_trace(self):
        for log in ("12:00:00 start\n12:00:01 total(3) = 6\n12:00:02 end\n",
                    "12:00:00 took;rows 5\n12:00:01 took;rows 6\n"):
            self.assertEqual([line[2] for line in self.lines(self.load(log))], log.splitlines())

    def test_what_only_resembles_a_format_is_refused(self):
        for text in ("1.5 2.5\n2.5 3.5 x\n", '{"name": "app", "created": "2025-12-31T12:00:00Z"}',
                     "Notes\n" * 9 + "We met at 12:00:00.\n", "aa:10:20:30:40:50 eth0\n",
                     "How to read it\nThe line\nclose(3) = 0\nmeans success.\nThat is all.\n",
                     "Changes\nCommit 894aee75433b4dc8 mends it.\nThat is all.\n",
                     "commit 1a\nAuthor: A\nDate: Wed Dec 31 12:00:00 2025 +0100\n\n    Mend\n" * 9,
                     "0\t115\t1798765577769992305\ta.o\t6ce59ed6f1215b7e\n" * 3):
            with self.subTest(text):
                self.assertIn("not a trace format", self.refusal("load", self.write("file", text)))
