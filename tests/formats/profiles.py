"""Profiles of cProfile and samply against their own figures, and the frames of others."""
import collections
import gzip
import json
import os
import pstats
import sys

from harness import Case

RECURSIVE = """
import json
def even(n): return n == 0 or odd(n - 1)
def odd(n): return n != 0 and even(n - 1)
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
def report(): return ", ".join(map(str, [even(50), fibonacci(9)]))
print(json.dumps([report(), odd(7), fibonacci(3)]))
"""

SPINNER = """
volatile long sum;
__attribute__((noinline)) void leaf(void) { for (long i = 0; i < 50000000; i++) sum += i; }
__attribute__((noinline)) void middle(void) { leaf(); sum++; }
int main(void) { middle(); return 0; }
"""


class Pstats(Case):
    def setUp(self):
        super().setUp()
        self.run_program(sys.executable, "-m", "cProfile", "-o", "saved",
                         self.write("recursive.py", RECURSIVE))
        self.db = self.load(self.dir / "saved")

    def test_each_function_has_the_figures_that_pstats_gives(self):
        rows = {(row["file"], row["line"], row["function"]): row
                for row in self.rows("top", self.db, "-n", 10**6)}
        stats = pstats.Stats(str(self.dir / "saved")).stats
        for function, (_, calls, self_time, total, _) in stats.items():
            if function[0] != "~":
                row = rows[function]
                self.assertEqual(row["calls"], calls, function)
                self.assertAlmostEqual(row["self_ns"], self_time * 1e9, delta=50, msg=function)
                self.assertAlmostEqual(row["total_ns"], total * 1e9, delta=50, msg=function)

    def test_callers_are_kept_and_no_path_is_made_up(self):
        db = self.db
        self.assertEqual(max(row["depth"] for row in self.rows("tree", db, "-n", 10**6)), 1)
        self.assertEqual({row["function"]: row["calls"]
                          for row in self.rows("tree", db, "--callers", "--function", "odd")
                          if row["depth"] == 1}, {"even": 28, "<module>": 1})
        self.assertIn("str.join", self.top(db, "-n", 10**6))

    def test_hiding_is_refused_for_want_of_stacks(self):
        self.assertIn("has no stacks", self.refusal("top", self.db, "--hide-libraries"))


class Firefox(Case):
    def test_samply_s_addresses_are_named_from_the_same_build(self):
        samply = self.need(os.environ.get("TRACETUI_PRODUCERS"), "samply") + "/samply"
        self.run_program(self.need_program("cc"), "-g", "-O1", "-no-pie",
                         self.write("spin.c", SPINNER), "-o", "spin")
        if self.run_program(self.need_program("perf"), "record", "-o", "perf.data", "-e",
                            "cpu-clock:u", "--call-graph", "dwarf", "./spin",
                            status=None).returncode:
            self.skipTest("the kernel lets perf take no samples")
        self.run_program(samply, "import", "--save-only", "-o", "p.json.gz", "perf.data")
        profile = json.loads(gzip.decompress((self.dir / "p.json.gz").read_bytes()))
        count = sum(sum(thread["samples"]["weight"]) for thread in profile["threads"])
        top = self.top(self.load(self.dir / "p.json.gz"))
        self.assertEqual(sum(row["self_samples"] for row in top.values()), count)
        self.assertGreater(top["middle"]["samples"], count / 2)
        self.assertEqual(top["leaf"]["line"], 3)
        self.run_program("cc", "-O0", "spin.c", "-o", "spin")
        db = self.load(self.dir / "p.json.gz")
        self.assertNotIn("leaf", self.top(db))
        self.assertEqual(sum(self.notices(db).values()), 1)

    def test_the_newest_version_shares_its_tables(self):
        db = self.load(json.dumps({
            "meta": {"preprocessedProfileVersion": 70, "interval": 1, "startTime": 1767182400000},
            "threads": [{"name": "main", "pid": "7", "tid": 7, "samples": {
                "stack": [1, 2, 1], "timeDeltas": [5, 1, 1], "weight": [1, 1, 3]}}],
            "shared": {"stringArray": ["run", "parse", "send", "app.js"],
                       "stackTable": {"frame": [0, 1, 2], "prefixOffset": [0, 1, 2]},
                       "frameTable": {"func": [0, 1, 2], "address": [-1] * 3, "lib": [-1] * 3},
                       "funcTable": {"name": [0, 1, 2], "source": [0, 0, None],
                                     "lineNumber": [1, 9, None]},
                       "sources": {"filename": [3]}}}))
        self.assertEqual({name: (row["samples"], row["file"], row["line"])
                          for name, row in self.top(db).items()},
                         {"run": (5, "app.js", 1), "parse": (4, "app.js", 9),
                          "send": (1, None, None)})


def speedscope(frames, exporter="", **profile):
    return json.dumps({"exporter": exporter, "profiles": [profile],
                       "shared": {"frames": [{"name": name} for name in frames]}})


def evented(*events, exporter=""):
    """Each event is a time, and a name with + or - before it."""
    names = sorted({name[1:] for _, name in events})
    return speedscope(names, exporter, type="evented", unit="milliseconds", events=[
        {"type": "OC"[name[0] == "-"], "frame": names.index(name[1:]), "at": at}
        for at, name in events])


class Frames(Case):
    def test_dotnet_trace_s_pseudo_frames_take_no_time(self):
        db = self.load(evented((0, "+Threads"), (0, "+Thread (78)"), (0, "+Total"),
                               (0, "+CPU_TIME"),
                               (70, "-CPU_TIME"), (70, "-Total"), (70, "-Thread (78)"),
                               (70, "-Threads"), exporter="Microsoft.Diagnostics.Tracing"))
        self.assertEqual({name: row["self_ns"] for name, row in self.top(db).items()},
                         {"Total": 70 * 10**6})

    def test_dotnet_trace_s_pseudo_frames_in_its_chrome_format(self):
        def trace(category):
            names = ["Process64 app (7)", "Threads", "Thread (78)", "Total", "CPU_TIME"]
            return json.dumps([{"name": name, "cat": category, "ph": phase, "ts": start + time,
                                "pid": 7, "tid": 78} for start in (0, 100)
                               for phase, time, order in (("B", 0, 1), ("E", 70, -1))
                               for name in names[::order]])
        db = self.load(trace("sampleEvent"))
        self.assertEqual({name: row["self_ns"] for name, row in self.top(db).items()},
                         {"Total": 140_000})
        self.assertEqual(self.top(self.load(trace("app")))["CPU_TIME"]["self_ns"], 140_000)

    def test_a_time_that_steps_back_changes_no_parent(self):
        db = self.load(evented((0, "+main"), (10, "+parse"), (51, "-parse"), (50, "+send"),
                               (90, "-send"), (100, "-main")))
        self.assertEqual([(row["function"], row["depth"], row["duration_ns"] // 10**6)
                          for row in self.rows("calls", db)],
                         [("main", 0, 100), ("parse", 1, 41), ("send", 1, 39)])
        self.assertEqual(sum(self.notices(db).values()), 1)

    def test_fractional_weights_add_up(self):
        db = self.load(speedscope("ab", type="sampled", unit="none", samples=[[0], [1]] * 100,
                                  weights=[0.4, 0.7] * 100))
        self.assertEqual({name: row["weight"] for name, row in self.top(db).items()},
                         {"a": 40, "b": 70})

    def test_a_title_does_not_hide_the_second_count(self):
        db = self.load("difference\nmain;parse 10 30\nmain;send 20 5\nmain 1 1\n")
        self.assertEqual(set(self.top(db)), {"main", "parse", "send"})

    def test_folded_stacks_from_before_and_after(self):
        db = self.load("main;parse 10 30\nmain;send 20 5\n")
        counts = collections.defaultdict(list)
        for thread in "before", "after":
            for name, row in self.top(db, "--thread", thread).items():
                counts[name].append(row["samples"])
        self.assertEqual(counts, {"main": [30, 35], "parse": [10, 30], "send": [20, 5]})
