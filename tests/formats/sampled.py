"""Profiles in text: folded stacks, perf script, speedscope and V8's."""
import json

from harness import Case


def figures(row, *keys):
    return tuple(row[key] for key in keys)


class Folded(Case):
    def test_counts_and_no_durations(self):
        db = self.load("main;f (a.py:3);f (a.py:3) 4\r\n\nmain 1\nmain;[Lx;;g<[u8; 2]> 2\nmain;cu")
        top = self.top(db)
        self.assertEqual({name: figures(row, "samples", "self_samples")
                          for name, row in top.items()},
                         {"main": (7, 1), "f": (4, 4), "[Lx": (2, 0), "g<[u8; 2]>": (2, 2)})
        self.assertEqual(figures(top["f"], "calls", "total_ns", "file"), (None, None, "a.py"))
        self.assertEqual(self.notices(db), {"lines with no count skipped": 1})

    def test_empty_stack(self):
        self.assertEqual(self.top(self.load("main;f 4\n 3\n"))["[no stack]"]["samples"], 3)

    def test_prose_is_not_a_profile(self):
        self.assertIn("not a trace format",
                      self.refusal("load", self.write("notes", "See page 12\nand page 13\n")))


PERF = """\
# cmdline : perf record ./app
pool 1 7/8 [001] 10.000: 1000 cpu-clock:pppH:
\t11 _ZN1a4leafEi+0x1 (/my (x)/app)
\t12 main+0x2 (/app)

pool 1 7/8 [001] 10.000001: 1000 cpu-clock:pppH:
\t13 [unknown] (/lib/libz.so)
  zlib.c:10
\t12 main+0x2 (/app)

pool 1 7/8 [001] 10.5: 5 page-faults:
\t12 main+0x2 (/app)

             cc1     9 11.000: 3000 cpu-clock:pppH:  12 main+0x2 (/app)
"""


class Perf(Case):
    def test_one_event_is_weighed(self):
        db = self.load(PERF)
        self.assertEqual({name: figures(row, "calls", "samples", "total_ns", "self_ns")
                          for name, row in self.top(db).items()},
                         {"main": (None, 3, 5000, 3000), "a::leaf": (None, 1, 1000, 1000),
                          "[libz.so]": (None, 1, 1000, 1000)})
        self.assertEqual(list(self.notices(db).values()), [1])
        self.assertEqual({row["thread"] for row in self.rows("info", db)["thread_list"]},
                         {"pool 1", "cc1"})

    def test_frames_merge_on_the_timeline(self):
        calls = self.rows("calls", self.load(PERF), "--thread", "pool 1")
        self.assertEqual([figures(call, "function", "start_ns", "duration_ns") for call in calls],
                         [("main", 0, 2000), ("a::leaf", 0, 1000), ("[libz.so]", 1000, 1000)])

    def test_choice_of_event(self):
        row = self.top(self.load(PERF, "--sample-type", "page-faults"))["main"]
        self.assertEqual(figures(row, "samples", "weight", "total_ns"), (1, 5, None))
        self.assertIn("only of cpu-clock, page-faults",
                      self.refusal("load", self.write("perf", PERF), "--sample-type", "cycles"))

    def test_no_event_and_no_stack(self):
        db = self.load("             app     7  71.23:  ffffffff823edb22 down_write\n")
        self.assertEqual(figures(self.top(db)["down_write"], "samples", "total_ns"), (1, None))

    def test_any_choice_of_fields(self):
        fields = {"comm": "tmux: s 1 ", "tid": "  812 ", "cpu": "[001] ", "time": " 1002.642763: ",
                  "period": "      1000 ", "event": "cycles:ppp: "}
        for left_out in ([], ["comm"], ["tid", "comm"], ["time"], ["event"], ["time", "event"],
                         ["cpu", "time", "event"], ["time", "period"], list(fields)[:4],
                         list(fields)[2:], list(fields)):
            heading = "".join(text for name, text in fields.items() if name not in left_out)
            for sample in (f"{heading}\n\t{1191:16} add\n\t{0xbeef:16x} face\n\n",
                           f"{heading} {5623029:16} add\n"):
                with self.subTest(sample):
                    db = self.load(sample * 2)
                    self.assertEqual(figures(self.top(db)["add"], "self_samples", "weight"),
                                     (2, None if "period" in left_out else 2000))
                    thread, = self.rows("info", db)["thread_list"]
                    self.assertEqual(thread["tid"], None if "tid" in left_out else "812")
                    self.assertEqual(self.notices(db), {})

    def test_fields_around_the_frames(self):
        source = f"{0:17} {0x1e05080021:16x} |OP N/A|LVL N/A or N/A|BLK  N/A{0:16}"
        for time, before, after in ((" 1.5: ", f"{0x7ffe10:16x} counter", ""), ("", source, ""),
                                    ("U     ", "", f"{0xabc:16x} N/A 4K"),
                                    ("K     2026-01-01 10:00:00.25  1.5: ", "", " insn: 7e"),
                                    ("", "", " ABI:2    AX:0x16    BX:0x7f "),
                                    (" 1.5: ", "", " 0x4010/0x4020/P/-/-/0  0x40/0x41/P/-/-/0 ")):
            heading = f"burn   812 [001] {time}      1000 cycles: {before}"
            for sample in (f"{heading} {0x401000:16x} add+0x1 (/app){after}\n",
                           f"{heading}\n\t{0x401000:16x} add+0x1 (/app)\n{after}\n"):
                with self.subTest(sample):
                    db = self.load(sample * 2)
                    self.assertEqual({name: row["weight"] for name, row in self.top(db).items()},
                                     {"add": 2000})
                    thread, = self.rows("info", db)["thread_list"]
                    self.assertEqual((thread["thread"], thread["tid"], self.notices(db)),
                                     ("burn", "812", {}))

    def test_frames_that_are_not_indented(self):
        for heading in ("app 7 cycles:", "app 7 1.5: 10 cycles:"):
            db = self.load(f"{heading}\n11 leaf (/app)\n12 main (/app)\n\n" * 2)
            self.assertEqual({name: row["self_samples"] for name, row in self.top(db).items()},
                             {"leaf": 2, "main": 0})

    def test_a_warning_is_no_sample(self):
        db = self.load("Warning:\nProcessed 4 events and lost 1 chunks!\n\n" + PERF)
        self.assertEqual(self.top(db)["main"]["samples"], 3)

    def test_spaces_at_the_end_are_no_cut(self):
        for end in (" ", "\n  "):
            db = self.load("app 7 1.5: 1 cycles:\n\t  4010 f (/app)\n\t  4020 main (/app)" + end)
            self.assertEqual((set(self.top(db)), self.notices(db)), ({"f", "main"}, {}))

    def test_no_times(self):
        db = self.load("app 7 cycles:\n\t11 leaf (/app)\n\t12 main (/app)\n\n" * 2)
        self.assertEqual(figures(self.top(db)["main"], "samples", "self_samples"), (2, 0))


def speedscope(*profiles):
    return json.dumps({"shared": {"frames": [{"name": "a"}, {"name": "b", "file": "b.js"}]},
                       "profiles": profiles})


def evented(unit, *events):
    return {"type": "evented", "unit": unit,
            "events": [{"type": kind, "frame": frame, "at": at} for kind, frame, at in events]}


class Speedscope(Case):
    def test_evented(self):
        db = self.load(speedscope(evented("microseconds", ("O", 0, 0), ("O", 1, 1.5), ("O", 7, 2),
                                          ("C", 0, 4), ("C", 1, 4), ("O", 1, 4), ("C", 1, 5))))
        self.assertEqual([figures(call, "function", "depth", "duration_ns", "unfinished")
                          for call in self.rows("calls", db)],
                         [("a", 0, 4000, False), ("b", 1, 2500, False), ("b", 0, 1000, False)])
        self.assertEqual(self.notices(db), {"damaged events skipped": 1})

    def test_members_in_any_order(self):
        first = {"weights": [2, 3, 4], "samples": [[0], [0, 1]], "unit": "seconds",
                 "type": "sampled"}
        second = {**first, "weights": [7] * 20_000, "samples": [[1]] * 20_000}
        db = self.load(json.dumps({"profiles": [first, second], "shared": {"frames": [
            {"name": "a"}, {"name": "b"}]}}))
        self.assertEqual({name: row["self_ns"] // 10**9 for name, row in self.top(db).items()},
                         {"a": 2, "b": 140_003})

    def test_uncounted_frames(self):
        profile = evented("nanoseconds", ("O", 0, 0), ("O", 1, 0), ("C", 1, 4), ("C", 0, 4),
                          ("O", 0, 4), ("C", 0, 5))
        profile["events"][0]["uncounted"] = True
        self.assertEqual(figures(self.top(self.load(speedscope(profile)))["a"], "calls", "self_ns"),
                         (1, 1))

    def test_bytes_are_not_time(self):
        db = self.load(speedscope(evented("bytes", ("O", 0, 10), ("C", 0, 74))))
        self.assertEqual(figures(self.top(db)["a"], "weight", "total_ns"), (64, None))

    def test_sampled_whole_and_cut(self):
        text = speedscope({"type": "sampled", "unit": "seconds", "samples": [[0, 1], [0], [0, 1]],
                           "weights": [0.01, 0.02, 0.035]})
        keys = "calls", "samples", "total_ns", "self_ns"
        self.assertEqual(figures(self.top(self.load(text))["a"], *keys),
                         (None, 3, 65_000_000, 20_000_000))
        db = self.load(text[:text.index("5]")])
        self.assertEqual(figures(self.top(db)["a"], *keys), (None, 3, 30_000_000, 20_000_000))
        self.assertEqual(self.notices(db), {"files cut short": 1, "samples with no weight": 1})


def node(number, name, url="", **rest):
    return {"id": number, "callFrame": {"functionName": name, "url": url, "lineNumber": 4}, **rest}


class V8(Case):
    NODES = [node(1, "(root)", children=[2]), node(2, "run", "file:///a.js", children=[3]),
             node(3, "", "b.js", hitCount=9)]

    def profile(self, **members):
        return self.load(json.dumps({"nodes": self.NODES, "startTime": 100, **members}))

    def test_samples_last_until_the_next(self):
        top = self.top(self.profile(samples=[3, 3, 2], timeDeltas=[5, 30, -10], endTime=175))
        self.assertEqual({name: figures(row, "samples", "total_ns", "self_ns", "file", "line")
                          for name, row in top.items()},
                         {"run": (3, 70_000, 10_000, "/a.js", 5),
                          "(anonymous)": (2, 60_000, 60_000, "b.js", 5)})

    def test_hit_counts_alone(self):
        self.assertEqual(figures(self.top(self.profile())["run"], "samples", "total_ns"), (9, None))

    def test_an_override_keeps_its_place_and_its_name_counts_once(self):
        nodes = [node(1, "parse", "a.js", children=[2]), node(2, "parse", "b.js", children=[4]),
                 node(3, "parse", "c.js"), node(4, "parse", "a.js")]
        db = self.profile(nodes=nodes, samples=[2, 2, 3, 4], timeDeltas=[1] * 4)
        self.assertEqual({figures(row, "function", "file", "samples", "self_samples")
                          for row in self.rows("top", db)},
                         {("parse", "a.js", 3, 1), ("parse (inner)", "b.js", 3, 2),
                          ("parse", "c.js", 1, 1)})

    def test_heap_profile(self):
        head = node(1, "(root)", selfSize=0, children=[
            node(2, "load", selfSize=16, children=[node(3, "parse", selfSize=512, children=[])])])
        db = self.load(json.dumps({"head": head, "samples": [{"size": 512, "nodeId": 3}]}))
        self.assertEqual({name: figures(row, "weight", "self_weight", "total_ns")
                          for name, row in self.top(db).items()},
                         {"load": (528, 16, None), "parse": (512, 512, None)})

    def test_circle_of_nodes(self):
        nodes = self.NODES + [node(4, "x", parent=5), node(5, "y", parent=4)]
        db = self.profile(nodes=nodes, samples=[4, 2, 9], timeDeltas=[1, 1, 1])
        self.assertEqual(self.notices(db), {"samples with a broken stack skipped": 2})

    def test_chunks_in_a_chrome_trace(self):
        def event(name, tid, **data):
            return {"ph": "P", "name": name, "id": "0x1", "pid": 1, "tid": tid, "ts": 0,
                    "args": {"data": data}}
        db = self.load([
            {"ph": "X", "name": "Task", "pid": 1, "tid": 2, "ts": 100, "dur": 50},
            event("Profile", 2, startTime=100),
            event("ProfileChunk", 3, timeDeltas=[10],
                  cpuProfile={"nodes": [node(1, "(root)"), node(2, "f", parent=1)],
                              "samples": [2]}),
            event("ProfileChunk", 3, timeDeltas=[10, 10],
                  cpuProfile={"nodes": [node(3, "g", parent=2)], "samples": [3, 2]})])
        top = self.top(db)
        self.assertEqual((top["f"]["samples"], top["g"]["samples"], top["f"]["calls"]),
                         (3, 1, None))
        self.assertEqual(figures(top["Task"], "calls", "self_ns"), (1, 50_000))
        self.assertEqual(self.rows("calls", db, "--function", "g")[0]["start_ns"], 20_000)


class ChromeStacks(Case):
    def test_samples_before_their_frames(self):
        db = self.load(json.dumps({
            "traceEvents": [],
            "samples": [{"tid": 1, "ts": 2000, "sf": 2, "weight": 3},
                        {"tid": 1, "ts": 0, "sf": "1"},
                        {"tid": 1, "ts": 3000, "sf": 3}],
            "stackFrames": {"2": {"name": "f", "parent": "1"}, "1": {"name": "main"},
                            "3": {"name": "loop", "parent": 3}}}))
        self.assertEqual({name: row["samples"] for name, row in self.top(db).items()},
                         {"main": 4, "f": 3})
        self.assertEqual(self.notices(db), {"damaged samples skipped": 1})
