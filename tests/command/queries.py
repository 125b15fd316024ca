"""The query commands: their rows, formats, narrowing and refusals."""
import csv
import io
import json

from harness import TRACETUI, Case

EPOCH = 1_700_000_000 * 10**6  # 22:13:20 UTC
HOSTILE = "=cmd|\x1b]0;x\x07\x9b2J\u202e'); DROP TABLE call; --\"\n"


def span(name, start, length, tid=1, **args):
    return {
        "ph": "X",
        "name": name,
        "ts": EPOCH + start,
        "dur": length,
        "pid": 1,
        "tid": tid,
        "args": args,
    }


def printed(text, time, tid=1):
    return {
        "ph": "i",
        "cat": "INSTANT",
        "name": f"print - {text}",
        "ts": EPOCH + time,
        "pid": 1,
        "tid": tid,
    }


class Queries(Case):
    def setUp(self):
        super().setUp()
        self.db = self.load(
            [
                span("main", 0, 1000),
                span("price", 100, 100, item="tea"),
                printed("tea:\t", 150),
                span("check", 300, 400),
                span("price", 400, 200, item="jam"),
                printed("\x1b[31m-3.50\x1b[0m\n", 500),
                span("upload", 200, 600, tid=2),
                printed("Sent\n", 700, tid=2),
                {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "worker"}},
            ]
        )

    def column(self, key, *arguments):
        return [row[key] for row in self.rows(arguments[0], self.db, *arguments[1:])]

    def test_top_orders(self):
        self.assertEqual(self.column("function", "top"), ["upload", "main", "price", "check"])
        self.assertEqual(
            self.column("function", "top", "--sort", "first"), ["main", "price", "upload", "check"]
        )
        self.assertEqual(self.column("function", "top", "--sort", "calls", "--limit", 1), ["price"])
        self.assertEqual(
            self.column("samples", "top", "--function", "p*", "--function", "main"), [None, None]
        )

    def test_tree_from_a_function(self):
        self.assertEqual(
            [
                (r["function"], r["depth"], r["total_ns"])
                for r in self.rows("tree", self.db, "--function", "check")
            ],
            [("check", 0, 400_000), ("price", 1, 200_000)],
        )

    def test_output_and_its_fragments(self):
        self.assertEqual(
            self.rows("output", self.db)[0],
            {
                "line": 1,
                "time_ns": 150_000,
                "thread": "1",
                "call_id": 2,
                "function": "price",
                "at_file": None,
                "at_line": None,
                "innermost_call_id": 2,
                "stream": "stdout",
                "text": "tea:\t-3.50",
            },
        )
        self.assertEqual(
            self.rows("sql", self.db, "SELECT text, call_id FROM fragments WHERE line = 1"),
            [{"text": "tea:\t", "call_id": 2}, {"text": "-3.50", "call_id": 4}],
        )
        self.assertEqual(
            self.text("output", self.db, "--raw"), "tea:\t\x1b[31m-3.50\x1b[0m\nSent\n"
        )
        self.assertIn("tea:    -3.50", self.text("output", self.db))

    def test_output_narrowed(self):
        for options, lines in (
            (["--grep", "sent|x"], [2]),
            (["--grep", "SENT"], []),
            (["--thread", "work*"], [2]),
            (["--function", "check"], [1]),
            (["--from", "0.6ms"], [2]),
            (["--stream", "stderr"], []),
        ):
            self.assertEqual(self.column("line", "output", *options), lines, options)

    def test_narrowed_output_passes_over_no_line_that_it_should_show(self):
        threads = [2 if n in (511, 512, 2000) else 1 for n in range(2100)]
        events = [printed(f"line {n}\n", n, tid) for n, tid in enumerate(threads)]
        events.append({**printed("oh", 1536), "cat": "stderr", "args": {"line": 0}})
        self.db = self.load(events)
        for options, numbers in (
            (["--thread", "2"], [511, 512, 2000]),
            (["--from", "1023us", "--until", "1026us"], [1023, 1024, 1025]),
            (["--from", "2099us"], [2099]),
            (["--grep", "ne 20+$"], [20, 200, 2000]),
        ):
            self.assertEqual(self.column("text", "output", *options),
                             [f"line {n}" for n in numbers])
        self.assertEqual(self.column("text", "output", "--stream", "stderr"), ["print - oh"])

    def test_stack(self):
        self.assertEqual(self.column("function", "stack", "--line", 1), ["main", "price"])
        self.assertEqual(self.column("args", "stack", "--call", 4), [{}, {}, {"item": "jam"}])
        self.assertEqual(
            self.column("function", "stack", "--time", "650us"), ["main", "check", "upload"]
        )
        self.assertEqual(
            self.column("function", "stack", "--time", "22:13:20.00065", "--thread", "worker"),
            ["upload"],
        )
        self.assertIn("no line 3", self.refusal("stack", self.db, "--line", 3))

    def test_timeline(self):
        self.assertEqual(
            self.text("timeline", self.db, "--width", 36).splitlines()[1:],
            [
                "1               ▏main───────────────",
                "                  ▏p  ▏check──",
                "                        ▏pri",
                "worker              ▏upload─────",
            ],
        )
        self.assertEqual(self.column("call_id", "timeline", "--function", "price"), [2, 4])
        self.assertEqual(self.column("function", "timeline", "--from", "850us"), ["main"])
        self.assertTrue(self.tracetui("timeline", self.db, env={"LC_ALL": "C"}).stdout.isascii())

    def test_the_timeline_of_a_deep_recursion_has_each_call_at_its_depth(self):
        depth = 3000
        db = self.load([span(f"at{level}", start + level, 10**6 - 2 * level)
                        for start in (0, 2 * 10**6) for level in range(depth)])
        rows = self.rows("timeline", db, "--width", 2000, "--from", "2.5s")
        self.assertEqual([(row["depth"], row["call_id"]) for row in rows if row["call_id"]],
                         [(level, depth + level + 1) for level in range(depth)])

    def test_info(self):
        info = self.rows("info", self.db)
        self.assertEqual(
            [
                info[key]
                for key in (
                    "started",
                    "duration_ns",
                    "calls",
                    "functions",
                    "threads",
                    "output_lines",
                )
            ],
            ["2023-11-14 22:13:20.000000 +0000", 1_000_000, 5, 4, 2, 2],
        )
        info = self.rows("info", self.db, "--thread", "worker")
        self.assertEqual((info["calls"], info["output_lines"]), (1, 1))
        self.assertRegex(self.text(self.db), r"(?s)calls +5\n.*upload +Sent\n")

    def test_sql(self):
        self.assertEqual(
            self.rows(
                "sql",
                self.db,
                "SELECT 9007199254740993 AS n, 0.1 AS n, NULL AS x, x'00ff' AS b; -- end",
            ),
            [{"n": 9007199254740993, "n_2": 0.1, "x": None, "b": "00ff"}],
        )
        self.assertEqual(
            self.column("value", "sql", "SELECT value FROM arguments", "--from", "300us"), ["jam"]
        )
        self.assertEqual(
            self.column("text", "sql", "SELECT text FROM fragments", "--function", "check"),
            ["-3.50"],
        )
        self.assertEqual(
            self.column("function", "sql", "SELECT function FROM calls", "--thread", "worker"),
            ["upload"],
        )
        self.assertIn("no such column: nme", self.refusal("sql", self.db, "SELECT nme FROM calls"))

    def test_the_view_of_calls_is_in_order_of_id(self):
        self.assertEqual(
            self.column("call_id", "sql", "SELECT call_id, function FROM calls"), [1, 2, 3, 4, 5]
        )

    def test_csv_agrees_with_json(self):
        for command in ("top", "tree", "calls", "timeline", "output"):
            rows = list(csv.DictReader(io.StringIO(self.text(command, self.db, "--format", "csv"))))
            self.assertEqual(
                [(list(row), row["function"]) for row in rows],
                [(list(row), row["function"]) for row in self.rows(command, self.db)],
            )

    def test_wrong_usage(self):
        for words in (
            ["top"],
            ["topp", "x"],
            ["top", self.db, "--from", "5"],
            ["top", self.db, "--sort", "size"],
            ["top", self.db, "--limit", "-1"],
            ["top", self.db, "--format"],
            ["top", self.db, "--bogus"],
            ["top", self.db, "--from", "2s", "--until", "1s"],
            ["top", self.db, "--thread", "nobody"],
            ["stack", self.db],
            ["output", self.db, "--grep", "("],
            ["output", self.db, "--raw", "--grep", "x"],
        ):
            done = self.tracetui(*words, status=2)
            self.assertEqual((done.stdout, done.stderr.count(b"\n")), (b"", 1), words)
        self.assertIn("no cpu figures", self.refusal("top", self.db, "--timing", "cpu"))

    def test_a_failed_write_is_a_failure(self):
        self.assertIn(
            "No space left",
            self.run_program(
                "sh",
                "-c",
                '"$0" top "$1" > /dev/full',
                self.tracetui("--version").args[0],
                self.db,
                status=1,
            ).stderr.decode(),
        )

    def test_text_stays_text(self):
        db = self.load(
            [
                span(HOSTILE, 0, 10, **{HOSTILE: HOSTILE}),
                printed(HOSTILE, 5),
                {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": HOSTILE}},
            ]
        )
        self.assertEqual(self.rows("calls", db)[0]["args"], {HOSTILE: HOSTILE})
        for words in (
            ["info"],
            ["top"],
            ["tree"],
            ["calls"],
            ["timeline"],
            ["output"],
            ["stack", "--call", 1],
            ["sql", "SELECT * FROM calls"],
        ):
            for form in ("table", "json", "csv"):
                text = self.text(words[0], db, *words[1:], "--format", form)
                self.assertNotRegex(text, "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", (words, form))
                if form == "json":
                    json.loads(text)
                if form == "csv":
                    self.assertEqual(
                        [
                            cell
                            for row in csv.reader(io.StringIO(text))
                            for cell in row
                            if cell[:1] == "="
                        ],
                        [],
                    )
        self.assertNotIn("\x1b", self.refusal("top", "no\x1b[2Jfile"))


class Advice(Case):
    def said(self, *words):
        return self.run_program(TRACETUI, *words, status=None).stderr.decode()

    def test_a_slip_gets_the_nearest_name(self):
        db = self.load([{"ph": "X", "name": "Shop.check", "pid": 1, "tid": 1, "ts": 0, "dur": 5}])
        self.assertIn("did you mean find?", self.said("fnid", db))
        self.assertIn("did you mean --limit?", self.said("top", db, "--limti=3"))
        self.assertIn("did you mean Shop.check?", self.said("top", db, "--function", "check"))
        self.assertEqual(self.said("top", db, "--function", "*check"), "")
        self.assertIn("no function matches 'zz*'", self.said("top", db, "--function", "zz*"))
        self.assertIn("the trace lasts 5.00", self.said("calls", db, "--from", "1s"))
        self.assertIn("every call ended", self.said("stack", db, "--end"))

    def test_info_lists_the_busiest_of_many_threads(self):
        call = {"ph": "X", "name": "f", "pid": 1, "ts": 0, "dur": 1}
        calls = [{**call, "tid": 100 + n} for n in range(30)]
        db = self.load([*calls, {**calls[-1], "ts": 2}])
        self.assertRegex(self.text("info", db), r"process\n.* 129 +2.*\n(.+\n){19}and 10 more")
        self.assertRegex(self.text("info", db, "--thread", "*"), r"process\n(.+\n){30}$")

    def test_a_profile_says_why_it_lists_no_calls(self):
        for command in "calls", "timeline":
            self.assertIn("totals, not single calls", self.said(command, self.load("a;b 3\n")))

    def test_the_help_of_options_fits_80_columns(self):
        for command in self.text("help", "--commands").split():
            for line in self.text(command, "--help").splitlines()[2:]:
                self.assertLessEqual(len(line), 80, line)
