"""Each format's particulars, refusals, and the care of files."""
import json
import resource
import stat
import sys
import xml.etree.ElementTree as xml

from exporting import FORMATS, ExportCase, printed, span

NASTY = 'a;b\n</title><script>x</script>&"\\\x1b]0;t\x07\u202e\ufffe'
SVG = "{http://www.w3.org/2000/svg}"
STRACE = ('9 10:00:00.000001 execve("/bin/app", ["app", "hunter2"], 0x1 /* 1 var */) = 0 '
          '<0.000010>\n'
          '9 10:00:00.000020 write(1, "top secret"..., 30) = 30 <0.000005>\n'
          '9 10:00:00.000030 write(1, "next\\n", 5) = 5 <0.000005>\n'
          '9 10:00:00.000040 unlink("/tmp/kept") = 0 <0.000005>\n'
          '9 10:00:00.000050 exit_group(0) = ?\n'
          '9 10:00:00.000090 +++ exited with 0 +++\n')
FORKS = """import os
def main():
    if os.fork():
        os.wait()
    else:
        print(sum(range(1000)))
main()
"""


class Files(ExportCase):
    def test_a_file_is_private_and_replaced_only_by_force(self):
        db = self.generate(0)
        for to in FORMATS:
            path = self.write(to, "mine")
            self.assertIn("--force", self.refusal("export", db, "--to", to, "-o", path))
            self.assertEqual(path.read_text(), "mine")
            self.tracetui("export", db, "--to", to, "-o", path, "--force")
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
            self.assertGreater(path.stat().st_size, 100)

    def test_a_failure_leaves_the_old_file_and_no_other(self):
        db, path = self.generate(0), self.write("old", "mine")
        for to in FORMATS:
            message = self.refusal(
                "export", db, "--to", to, "-o", path, "--force",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
            self.assertNotIn("wrote", message)
            self.assertEqual(set(self.dir.iterdir()), {db, path})
            self.assertEqual(path.read_text(), "mine")

    def test_text_goes_to_standard_output(self):
        db = self.generate(0)
        for to in sorted(set(FORMATS) - {"pprof", "db"}):
            expected = self.export(db, to).read_text()
            self.assertEqual(self.text("export", db, "--to", to), expected)
            self.assertEqual(self.text("export", db, "--to", to, "-o", "-"), expected)

    def test_wrong_usage(self):
        db = self.generate(0)
        for options, message in (([], "--to"), (["--to", "pdf"], "speedscope"),
                                 (["--to", "pprof"], "-o"), (["--to", "db", "-o", "-"], "-o"),
                                 (["--to", "db", "-o", db, "--force"], "the trace itself"),
                                 (["--to", "chrome", "--no-values"], "export to db"),
                                 (["--to", "otlp", "--timing", "cpu"], "--timing")):
            self.assertIn(message, self.refusal("export", db, *options, status=2))

    def test_an_empty_scope_is_refused(self):
        db = self.generate(0)
        for to in FORMATS:
            self.assertIn("that part of the trace has no",
                          self.refusal("export", db, "--to", to, "-o", "out", "--from", "1h"))
            self.assertFalse((self.dir / "out").exists())


class Honesty(ExportCase):
    def test_samples_do_not_become_calls(self):
        db = self.load("main;read 3\nmain 2\n")
        for to in ("chrome", "otlp"):
            self.assertIn("holds samples, not calls", self.refusal("export", db, "--to", to))
        self.assertEqual(self.text("export", db, "--to", "folded"), "main 2\nmain;read 3\n")
        profile, = json.loads(self.text("export", db, "--to", "speedscope"))["profiles"]
        self.assertEqual((profile["type"], profile["unit"], profile["weights"]),
                         ("sampled", "none", [2, 3]))
        self.assertNotRegex(self.text("export", db, "--to", "svg"), r"\d (calls?|[mun]?s)\b")
        for to in ("pprof", "db"):
            top = self.top(self.export(db, to))
            self.assertEqual([(top[name]["samples"], top[name]["calls"]) for name in sorted(top)],
                             [(5, None), (3, None)])

    def test_totals_do_not_become_a_timeline(self):
        db = self.generate("totals")
        for to in ("chrome", "otlp"):
            self.assertIn("holds totals, not a timeline", self.refusal("export", db, "--to", to))
        profile, = json.loads(self.text("export", db, "--to", "speedscope"))["profiles"]
        self.assertEqual((profile["type"], profile["unit"], profile["weights"]),
                         ("sampled", "nanoseconds", [30, 70]))
        self.assertEqual(self.top(self.export(db, "db")), self.top(db))

    def test_calls_with_no_row_are_counted(self):
        db = self.generate(0, min_duration=30)
        hidden = self.rows("info", db)["calls"] - len(self.rows("calls", db))
        for to in ("chrome", "otlp", "speedscope"):
            self.export(db, to)
            self.assertIn(f"only their totals: {hidden}\n", self.said)

    def test_a_call_with_no_duration_is_given_none(self):
        db = self.load(STRACE)
        self.assertEqual(self.top(self.export(db, "speedscope"))["exit_group"]["total_ns"], 0)
        self.assertIsNone(self.top(self.export(db, "chrome"))["exit_group"]["total_ns"])

    def test_calls_that_a_forked_child_continues_add_their_time_once_and_no_count(self):
        db = self.dir / "forked.db"
        self.tracetui("record", "--no-system", "-o", db, sys.executable,
                      self.write("forks.py", FORKS))

        def figures(trace, key):
            return {name: row[key] for name, row in self.top(trace).items()}
        self.assertEqual(figures(db, "calls")["main"], 1)
        for to in ("db", "chrome", "otlp", "speedscope", "pprof"):
            again = self.export(db, to)
            self.assertNotIn("left out", self.said)
            for key in ["total_ns", "self_ns"] + ["calls"] * (to in ("db", "chrome", "otlp")):
                self.assertEqual(figures(again, key), figures(db, key), f"{to}, {key}")
        self.assertEqual(figures(self.export(db, "folded"), "samples"), figures(db, "total_ns"))

    def test_output_and_command_do_not_remain_as_arguments(self):
        held = self.export(self.load(STRACE), "db", "--no-output").read_bytes()
        self.assertEqual([word in held for word in (b"top secret", b"hunter2", b"/tmp/kept")],
                         [False, False, True])
        self.assertIn("--no-values", self.said)

    def test_real_profiles_keep_their_figures(self):
        for name in ("perf/hot-threads.perf.txt", "cpuprofile/node-parse.cpuprofile",
                     "otlp/shop.otlp.json", "chrome/devtools-116.json.gz"):
            db = self.load(self.shared(f"traces/{name}"))
            figures = [sorted(map(json.dumps, self.rows("top", each)))
                       for each in (db, self.export(db, "db"))]
            self.assertEqual(*figures, name)


class Particulars(ExportCase):
    def test_text_stays_text(self):
        db = self.load([span(NASTY, 0, 10, args={NASTY: NASTY}), span("# x", 10, 5),
                        span("y", 10, 1),
                        {"ph": "M", "pid": 1, "tid": 1, "name": "thread_name",
                         "args": {"name": NASTY}}, printed(5, NASTY + "\n")])
        for to in sorted(set(FORMATS) - {"pprof", "db"}):
            self.assertNotRegex(self.text("export", db, "--to", to), "[\x00-\x09\x0b-\x1f\u202e]")
        for to in ("chrome", "speedscope", "otlp", "db"):
            self.assertEqual(set(self.top(self.export(db, to))), {NASTY, "# x", "y"})
        self.assertEqual(self.rows("calls", self.export(db, "chrome"))[0]["args"], {NASTY: NASTY})
        folded = self.rows("top", self.export(db, "folded"))
        self.assertEqual(sorted(row["samples"] for row in folded), [1000, 5000, 10000])
        tags = {element.tag for element in xml.parse(self.export(db, "svg")).iter()}
        self.assertEqual(tags, {SVG + tag for tag in ("svg", "g", "title", "rect", "text")})

    def test_flame_frames_lie_on_their_callers(self):
        db = self.load([span("main", 0, 100), span("small", 0, 25), span("big", 30, 50)])
        boxes = {group[0].text.split()[0]: [round(float(group[1].get(key)))
                                            for key in ("x", "y", "width")]
                 for group in xml.parse(self.export(db, "svg")).iter(SVG + "g")}
        self.assertEqual(boxes, {"main": [10, 69, 1180], "big": [10, 52, 590],
                                 "small": [600, 52, 294]})

    def cast(self, db, *options):
        lines = self.export(db, "asciicast", *options).read_text().splitlines()
        return list(map(json.loads, lines))

    def test_a_cast_keeps_colour_and_drops_what_controls_the_terminal(self):
        db = self.load([span("main", 0, 3000000), printed(1000000, "\x1b[1;38:5:9mred\x1b["),
                        printed(1500000, "0m\x1b]52;c;eA==\x07\x1b[6n\x1b[?1000h\x1bc\x05\n"),
                        printed(2000001, "x" * 100 + "\n")])
        header, *events = self.cast(db)
        self.assertEqual(header, {"version": 2, "width": 100, "height": 24})
        self.assertEqual(events, [[1.0, "o", "\x1b[1;38:5:9mred"], [1.5, "o", "\x1b[m\r\n"],
                                  [2.000001, "o", "x" * 100 + "\r\n"]])
        self.assertEqual(self.cast(db, "--from", "2s")[1][0], 0.000001)

    def test_a_cast_marks_missing_output(self):
        self.assertEqual("".join(event[2] for event in self.cast(self.load(STRACE))[1:]),
                         "top secret\x1b[m[output missing]\r\nnext\r\n")

    def test_otlp_values_have_types(self):
        values = {"i": -2**62, "huge": 2**64, "d": 1.5, "b": True, "n": None, "l": ["x"],
                  "o": {"k": 1}}
        db = self.load([span("f (a.py:3)", 0, 10, args=values), printed(5, "hello\n")])
        request = json.loads(self.export(db, "otlp").read_text())
        self.assertIn("1970", self.said)
        found, = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
        self.assertEqual({pair["key"]: pair["value"] for pair in found["attributes"]}, {
            "i": {"intValue": str(-2**62)}, "huge": {"stringValue": str(2**64)},
            "d": {"doubleValue": 1.5}, "b": {"boolValue": True}, "n": {},
            "l": {"arrayValue": {"values": [{"stringValue": "x"}]}},
            "o": {"kvlistValue": {"values": [{"key": "k", "value": {"intValue": "1"}}]}},
            "code.file.path": {"stringValue": "a.py"}, "code.line.number": {"intValue": "3"}})
        self.assertEqual([(event["name"], event["timeUnixNano"]) for event in found["events"]],
                         [("hello", "1000005000")])

    def test_concurrent_spans_keep_their_parent_and_trace(self):
        family = {"root": ("", 0, 100), "left": ("root", 10, 50), "right": ("root", 20, 70),
                  "late": ("root", 90, 130), "a": ("right", 30, 60), "b": ("right", 40, 65),
                  "leaf": ("b", 45, 50), "other": ("", 5, 95)}
        db = self.load(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [
            {"traceId": "ab", "spanId": name.encode().hex(), "name": name,
             "parentSpanId": parent.encode().hex(), "startTimeUnixNano": 1000 + start,
             "endTimeUnixNano": 1000 + end} for name, (parent, start, end) in family.items()]}]}]}))

        def exported(*scope):
            request = json.loads(self.text("export", db, "--to", "otlp", *scope))
            spans = {span["spanId"]: span for resource in request["resourceSpans"]
                     for span in resource["scopeSpans"][0]["spans"]}
            self.assertFalse([span for span in spans.values() if "links" in span])
            return ({span["name"]: spans[span["parentSpanId"]]["name"] if "parentSpanId" in span
                     else "" for span in spans.values()},
                    len({span["traceId"] for span in spans.values()}))
        self.assertEqual(exported(), ({name: of[0] for name, of in family.items()}, 2))
        self.assertEqual(exported("--function", "right"),
                         ({"right": "", "a": "right", "b": "right", "leaf": "b"}, 1))
        self.assertEqual(self.top(self.export(db, "otlp")), self.top(db))

    def test_chrome_gives_each_lane_a_numbered_thread(self):
        db = self.load([span("a", 0, 10, pid="host", tid="main"),
                        span("b", 5, 10, pid="host", tid="main")])
        events = json.loads(self.text("export", db, "--to", "chrome"))["traceEvents"]
        places = {(event["pid"], event["tid"]) for event in events}
        self.assertEqual([tuple(map(type, place)) for place in places], [(int, int)] * 2)
