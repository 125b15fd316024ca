"""The store and the queries against a naive model, on seeded random traces."""
import contextlib
import math
import random
import sqlite3

import model
from harness import Case


class Properties(Case):
    def make(self, seed, sizes, least_step=1):
        rng = random.Random(seed)
        calls = [
            call
            for tid, size in enumerate(sizes, 1)
            for call in model.random_calls(rng, tid, size, least_step)
        ]
        origin = min(call.start for call in calls)
        for call in calls:
            call.start -= origin
            call.end -= origin
        return rng, calls

    def load_events(self, events):
        return self.load("[" + ",\n".join(events) + "]")

    def paths(self, *arguments):
        paths, nodes = {None: ()}, {}
        for row in self.rows("tree", *arguments):
            paths[row["node"]] = paths[row["parent"]] + (row["function"],)
            nodes[paths[row["node"]]] = [row["calls"], row["total_ns"], row["self_ns"]]
        return nodes

    def check_rows(self, db, calls):
        with sqlite3.connect(db) as connection:
            self.assertEqual(connection.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
            rows = connection.execute(
                "SELECT CAST(c.thread AS INT), c.function, c.depth, c.start_ns, c.duration_ns, "
                "c.self_ns, c.call_id - c.parent_id FROM calls c ORDER BY 1, c.call_id"
            ).fetchall()
            totals = connection.execute("SELECT function, total_ns, self_ns FROM functions")
            self.assertEqual(
                {name: list(rest) for name, *rest in totals},
                {
                    name: [row["total_ns"], row["self_ns"]]
                    for name, row in model.top(calls, 0, math.inf).items()
                },
            )
        index = {call: i for i, call in enumerate(calls)}
        self.assertTrue(
            rows
            == [
                (
                    c.tid,
                    c.name,
                    len(c.path) - 1,
                    c.start,
                    c.end - c.start,
                    c.self_inside(0, math.inf),
                    index[c] - index[c.parent] if c.parent else None,
                )
                for c in calls
            ]
        )

    def check_range(self, db, calls, start, until, *more):
        scope = ["--from", f"{start}ns", "--until", f"{until}ns", *more]
        expected = model.top(calls, start, until)
        self.assertEqual(
            {
                name: {key: row[key] for key in expected.get(name, ())}
                for name, row in self.top(db, *scope).items()
            },
            expected,
        )
        self.assertEqual(self.paths(db, *scope), model.tree(calls, start, until))
        named = [call for call in model.overlapping(calls, start, until) if call.name == "f4"]
        scope += ["--function", "f4"]
        self.assertEqual(
            [row["start_ns"] for row in self.rows("calls", db, *scope)],
            sorted(call.start for call in named),
        )
        slowest = self.rows("calls", db, *scope, "--sort", "duration", "--limit", 7)
        # Deeper calls are found only to be left out, so this takes several batches.
        everything = self.rows("calls", db, *scope, "--sort", "duration")
        self.assertEqual(
            self.rows("calls", db, *scope, "--sort", "duration", "--depth", 1, "--limit", 2),
            [call for call in everything if not call["depth"]][:2])
        self.assertEqual(
            [row["duration_ns"] for row in slowest],
            sorted((call.end - call.start for call in named), reverse=True)[:7],
        )

    def test_every_spelling_and_order_gives_the_same_calls(self):
        rng, calls = self.make(1, (12000, 300, 1))
        spellings = {
            "B/E": lambda call: False,
            "X": lambda call: True,
            "mixed": lambda call: rng.random() < 0.5,
        }
        for spelling, is_complete in spellings.items():
            events = model.events(calls, is_complete)
            late = events[:9000] + rng.sample(events[9000:], len(events) - 9000)
            for order, ordered in (
                ("as they happened", events),
                ("reversed", events[::-1]),
                ("shuffled from the middle", late),
            ):
                with self.subTest(spelling=spelling, order=order):
                    self.check_rows(self.load_events(ordered), calls)

    def test_calls_that_take_no_time_keep_their_nesting(self):
        _, calls = self.make(2, (6000, 50), least_step=0)
        self.check_rows(self.load_events(model.events(calls, lambda call: False)), calls)

    def test_ranges_and_threads(self):
        rng, calls = self.make(3, (60000, 2000), least_step=0)
        for call in calls:  # few paths, so that slices are worth storing
            call.name = "f4" if call.name > "f2" else "f0"
            call.path = (call.parent.path if call.parent else ()) + (call.name,)
        db = self.load_events(model.events(calls, lambda call: False))
        self.assertGreater(self.rows("sql", db, "SELECT count(*) AS n FROM slice")[0]["n"], 3)
        end = max(call.end for call in calls)
        edges = [sorted((rng.choice(calls).start, rng.choice(calls).end + 1)) for _ in range(3)]
        for start, until in [(0, end + 1), (1, end), (end // 2, end // 2 + 1), *edges]:
            with self.subTest(start=start, until=until):
                self.check_range(db, calls, start, until)
        self.check_range(db, [call for call in calls if call.tid == 2], 0, end, "--thread", "2")

    def test_pages_that_sqlite_laid_out_read_the_same(self):
        """With any page size, rows that overflow their page, and gaps between the keys."""
        rng = random.Random(7)
        events = [
            {"ph": "X", "name": f"f{i % 7}" * rng.choice((1, 1, 400)), "ts": i, "dur": 1, "tid": 1}
            for i in range(3000)
        ]
        for event in rng.sample(events, 300):
            event["args"] = {"text": "x" * rng.choice((1, 450, 4050, 70000)) + " needle"}
        db = self.load(events)
        questions = (["calls"], ["timeline"], ["top", "--from", "5us"], ["find", "needle"])
        answers = [self.rows(command, db, *rest) for command, *rest in questions]
        self.assertEqual(len(answers[-1]), 300)
        for size in (512, 65536):
            with contextlib.closing(sqlite3.connect(db)) as connection:
                connection.executescript(f"PRAGMA page_size = {size}; VACUUM")
            self.assertTrue(answers == [self.rows(what, db, *rest) for what, *rest in questions])

    def test_callers(self):
        _, calls = self.make(4, (3000, 200))
        db = self.load_events(model.events(calls, lambda call: True))
        self.assertEqual(self.paths(db, "--callers", "--depth", 3), model.callers(calls, 3))

    def test_stack_at_any_time(self):
        rng, calls = self.make(5, (5000,))
        db = self.load_events(model.events(calls, lambda call: False))
        for time in [rng.choice(calls).end + rng.randrange(-1, 2) for _ in range(20)]:
            self.assertEqual(
                [row["start_ns"] for row in self.rows("stack", db, "--time", f"{time}ns")],
                [call.start for call in calls if call.start <= time < call.end],
            )

    def test_spans_that_overlap_freely_all_keep_their_length(self):
        rng = random.Random(6)
        spans = [(rng.randrange(3000), rng.choice((0, 1, 5, 60, 400))) for _ in range(1500)]
        db = self.load(
            [
                {"ph": "X", "name": "s", "ts": start, "dur": length, "pid": 1, "tid": 1}
                for start, length in spans
            ]
        )
        rows = {row["call_id"]: row for row in self.rows("calls", db)}
        self.assertEqual(
            sorted(row["duration_ns"] for row in rows.values()),
            sorted(length * 1000 for _, length in spans),
        )
        for row in rows.values():
            parent = rows.get(row["parent_id"], row)
            self.assertLessEqual(parent["start_ns"], row["start_ns"])
            self.assertLessEqual(
                row["start_ns"] + row["duration_ns"], parent["start_ns"] + parent["duration_ns"]
            )
