"""Export, then load: seeded random traces and scopes keep their figures."""
import collections
import json
import os
import random
import sqlite3
from contextlib import closing

from exporting import ExportCase

SEEDS = range(int(os.environ.get("TRACETUI_SEEDS", 4)))
GAP = "(not recorded)"
CALLS = "SELECT thread, depth, function, start_ns, duration_ns, self_ns, unfinished, cpu_ns " \
        "FROM calls ORDER BY call_id"
PLACED = "JOIN calls c USING (call_id) ORDER BY 1, 2, 3, 4, 5"
CONTENTS = [
    f"SELECT c.thread, c.start_ns, c.depth, name, quote(value) FROM arguments {PLACED}",
    f"SELECT c.thread, c.start_ns, c.depth, value, exception FROM results {PLACED}",
    f"SELECT c.thread, c.depth, time_ns, name, arguments FROM instants {PLACED}",
    f"SELECT c.thread, c.depth, time_ns, text, stream FROM output {PLACED}",
    "SELECT * FROM counters",
    "SELECT name, from_call_id, to_call_id FROM flows ORDER BY 2, 3",
]


def select(db, query):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(query).fetchall()


class RoundTrip(ExportCase):
    def cases(self, min_duration=0):
        """Databases, each with the options of several scopes."""
        for seed in SEEDS:
            db, choose = self.generate(seed, min_duration), random.Random(seed)
            # Ranges that begin and end just where calls do are the hard ones.
            edges = sorted({time for time, in select(db, "SELECT start_ns + duration_ns FROM calls "
                                                         "WHERE duration_ns IS NOT NULL")})
            first = choose.randrange(len(edges) // 2)
            during = ["--from", f"{edges[first]}ns", "--until", f"{edges[first + 20]}ns"]
            runs = select(db, "SELECT run FROM runs WHERE duration_ns > 0")
            for scope in ([], during, ["--thread", "2"], ["--run", choose.choice(runs)[0]],
                          ["--function", "parse"], ["--function", "job", *during[:2]]):
                yield db, scope, f"seed {seed}, {scope}"

    def paths(self, db, *options, keys=("calls", "total_ns", "self_ns")):
        """The merged tree, without the paths that hold nothing."""
        found, stack = collections.defaultdict(lambda: [0] * len(keys)), []
        for row in self.rows("tree", db, *options):
            stack[row["depth"]:] = [row["function"]]
            for i, key in enumerate(keys):
                if row[key] and (key, row["function"]) != ("calls", GAP):
                    found[tuple(stack)][i] += row[key]
        return dict(found)

    def test_formats_with_a_timeline_keep_the_tree(self):
        for db, scope, case in self.cases():
            expected = self.paths(db, *scope)
            self.assertTrue(expected, case)
            for to in ("db", "chrome", "speedscope", "otlp"):
                self.assertEqual(self.paths(self.export(db, to, *scope)), expected, f"{to}, {case}")

    def test_profiles_keep_each_path_s_self(self):
        for db, scope, case in self.cases():
            # At a range's edges CPU time is an estimate, which threads round apart.
            for timing in ("wall",) if "--from" in scope else ("wall", "cpu"):
                options = [*scope, "--timing", timing]
                expected = self.paths(db, *options, keys=["self_ns"])
                self.assertEqual(self.paths(self.export(db, "pprof", *options), keys=["self_ns"]),
                                 expected, case)
                folded = collections.Counter()
                for line in self.export(db, "folded", *options).read_text().splitlines():
                    stack, amount = line.rsplit(" ", 1)
                    path = tuple(name.split(" (src")[0] for name in stack.split(";"))
                    folded[path] += int(amount)
                self.assertEqual({path: [total] for path, total in folded.items()}, expected, case)

    def test_a_database_keeps_calls_too_short_for_a_row(self):
        for db, scope, case in self.cases(min_duration=30):
            copy = self.export(db, "db", *scope)
            if not {"--from", "--run"} & set(scope):
                for timing in ("wall", "cpu"):
                    self.assertEqual(self.paths(copy, "--timing", timing),
                                     self.paths(db, *scope, "--timing", timing), case)
            if not scope:
                self.assertLess(len(select(db, CALLS)), self.rows("info", db)["calls"])
                self.assertEqual(*(collections.Counter(row[1:] for row in select(each, CALLS))
                                   for each in (copy, db)), case)

    def test_a_whole_database_is_the_same(self):
        for seed in SEEDS:
            db = self.generate(seed)
            copy = self.export(db, "db")
            views = ["output", "runs", "lines ORDER BY line", "hits", "sources", "threads"]
            for query in [CALLS, *CONTENTS, *(f"SELECT * FROM {view}" for view in views),
                          "SELECT clock, origin, duration FROM trace"]:
                self.assertTrue(select(db, query), query)
                self.assertEqual(select(copy, query), select(db, query), f"seed {seed}: {query}")
            self.assertEqual(self.notices(copy), self.notices(db))

    def test_chrome_keeps_values_and_moments(self):
        for seed in SEEDS:
            db = self.generate(seed)
            again = self.load(self.export(db, "chrome"))
            for query in [CALLS, *CONTENTS, "SELECT clock, origin FROM trace"]:
                self.assertEqual(select(again, query), select(db, query), f"seed {seed}: {query}")

    def test_a_scope_has_its_own_output_and_no_other(self):
        for db, scope, case in self.cases():
            expected = sorted(row["text"] for row in self.rows("output", db, *scope))
            for to in ("db", "chrome"):
                found = self.rows("output", self.export(db, to, *scope))
                self.assertEqual(sorted(row["text"] for row in found), expected, f"{to}, {case}")

    def test_otlp_ids_join_up(self):
        for db, scope, case in self.cases():
            request = json.loads(self.export(db, "otlp", *scope).read_text())
            spans = [span for resource in request["resourceSpans"]
                     for span in resource["scopeSpans"][0]["spans"]]
            ids = {(span["traceId"], span["spanId"]) for span in spans}
            self.assertEqual(len({span_id for _, span_id in ids}), len(spans), case)
            for span in spans:
                trace, own = span["traceId"], span["spanId"]
                self.assertRegex(f"{trace} {own}", "^[0-9a-f]{32} [0-9a-f]{16}$")
                self.assertIn((trace, span.get("parentSpanId", own)), ids, case)
                for link in span.get("links", []):
                    self.assertIn((link["traceId"], link["spanId"]), ids, case)

    def test_what_is_left_out_is_nowhere_in_the_file(self):
        db = self.generate(1)
        marks = {"--no-values": b"VALUE-", "--no-output": b"OUTPUT-", "--no-source": b"SOURCE-"}
        self.assertIn(b"ARGUMENT-", self.export(db, "db").read_bytes())
        for option in marks:
            copy = self.export(db, "db", option)
            held = copy.read_bytes()
            self.assertEqual([name for name, mark in marks.items() if mark not in held], [option])
            self.assertNotIn(b"ARGUMENT-", held)
            self.assertEqual(self.paths(copy), self.paths(db))
