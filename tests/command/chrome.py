"""What Chrome Trace Event JSON means."""
import gzip
import itertools
import json

from harness import Case


def event(phase, name, time, **more):
    return {"ph": phase, "name": name, "ts": time, "pid": 1, "tid": 1, **more}


class Meanings(Case):
    def sql(self, db, query):
        return [tuple(row.values()) for row in self.rows("sql", db, query)]

    def test_arguments_from_both_ends_are_merged(self):
        db = self.load(
            [
                event("B", "f", 0, args={"a": 1, "b": {"deep": [1, "x"]}, "c": "old"}),
                event("E", "f", 1, args={"c": "new", "big": 2**63 - 1}),
            ]
        )
        (call,) = self.rows("calls", db)
        self.assertEqual(
            call["args"], {"a": 1, "b": {"deep": [1, "x"]}, "c": "new", "big": 2**63 - 1}
        )
        self.assertEqual(self.sql(db, "SELECT value FROM arguments WHERE name = 'c'"), [("new",)])

    def test_values_of_every_size_survive(self):
        sizes = [*range(4040, 4070), *range(8140, 8160), 500_000]
        db = self.load(
            [event("X", "f", i, dur=1, args={"v": "x" * size}) for i, size in enumerate(sizes)]
        )
        self.assertEqual([len(call["args"]["v"]) for call in self.rows("calls", db)], sizes)
        self.assertEqual(self.sql(db, "PRAGMA integrity_check"), [("ok",)])

    def test_loose_values_become_strict_json(self):
        db = self.load(
            b'[{"ph":"X","name":"f","ts":0,"dur":1,"args":{"n":NaN,"s":"\t\xff\\ud800",}}]'
        )
        self.assertEqual(self.rows("calls", db)[0]["args"], {"n": "NaN", "s": "\t\ufffd\ufffd"})

    def test_a_call_that_never_ended(self):
        db = self.load(
            [
                event("B", "main", 0),
                event("X", "done", 2, dur=3),
                event("X", "open", 6),
                event("i", "last", 10),
            ]
        )
        self.assertEqual(
            [
                (c["function"], c["depth"], c["duration_ns"], c["unfinished"])
                for c in self.rows("calls", db)
            ],
            [("main", 0, 10000, True), ("done", 1, 3000, False), ("open", 1, 4000, True)],
        )
        self.assertEqual(self.notices(db), {"calls that never ended": 2})

    def test_an_end_closes_the_calls_above_its_own(self):
        db = self.load(
            [
                event("B", "outer", 0),
                event("B", "inner", 1),
                event("E", "outer", 5),
                event("E", "ghost", 6),
            ]
        )
        self.assertEqual([c["unfinished"] for c in self.rows("calls", db)], [False, True])
        self.assertEqual(
            self.notices(db), {"calls that never ended": 1, "ends that match no open call": 1}
        )
        self.assertEqual(self.rows("info", db)["functions"], 2)

    def test_a_paired_call_that_overlaps_a_span_takes_its_children_along(self):
        db = self.load(
            [
                event("X", "span", 0, dur=10),
                event("B", "late", 5),
                event("B", "child", 6),
                event("E", "child", 7),
                event("E", "late", 20),
            ]
        )
        self.assertEqual(
            {name: row["self_ns"] for name, row in self.top(db).items()},
            {"span": 10000, "late": 14000, "child": 1000},
        )

    def test_twins_nest_by_how_the_producer_writes(self):
        twins = [event("X", "first", 100, dur=5), event("X", "second", 100, dur=5)]
        at_end = [
            event("X", name, start + inset, dur=9 - 2 * inset)
            for start in (0, 20)
            for name, inset in (("child", 1), ("parent", 0))
        ]
        self.assertEqual(self.top(self.load(twins))["first"]["self_ns"], 0)
        self.assertEqual(self.top(self.load(at_end + twins))["second"]["self_ns"], 0)

    def test_times_finer_than_nanoseconds_still_nest(self):
        db = self.load(
            '[{"ph":"X","name":"outer","ts":0.0004,"dur":2.0004},'
            '{"ph":"X","name":"inner","ts":1.0005,"dur":1.0003}]'
        )
        self.assertEqual([call["depth"] for call in self.rows("calls", db)], [0, 1])

    def test_async_spans_in_both_spellings(self):
        db = self.load(
            [
                event("b", "get", 0, id="0x1", cat="net"),
                event("b", "get", 1, id="0x2", cat="net"),
                event("b", "dns", 2, id="0x1", cat="net"),
                event("e", "dns", 4, id="0x1", cat="net", tid=2),
                event("e", "get", 8, id="0x2", cat="net"),
                event("e", "get", 10, id="0x1", cat="net", args={"status": 200}),
                event("F", "old", 7, id=1, pid=2),
                event("S", "old", 3, id=1),
                event("b", "wide", 20, id2={"global": "7"}),
                event("e", "wide", 21, id2={"global": "7"}, pid=2),
            ]
        )
        self.assertEqual(
            [
                (c["function"], c["depth"], c["duration_ns"], c["args"])
                for c in self.rows("calls", db)
            ],
            [
                ("get", 0, 10000, {"status": 200}),
                ("get", 0, 7000, {}),
                ("dns", 1, 2000, {}),
                ("old", 0, 4000, {}),
                ("wide", 0, 1000, {}),
            ],
        )
        self.assertEqual(self.notices(db), {})

    def durations(self, db):
        return [(call["function"], call["depth"], call["duration_ns"] // 1000)
                for call in self.rows("calls", db)]

    def test_an_async_id_reaches_other_processes_but_its_own_comes_first(self):
        db = self.load([event("b", "hop", 0, id=7), event("e", "hop", 5, id=7.0, pid=2),
                        event("b", "own", 10, id=8), event("b", "own", 11, id=8, pid=2),
                        event("e", "own", 13, id=8), event("e", "own", 19, id=8, pid=2)])
        self.assertEqual(sorted(self.durations(db)), [("hop", 0, 5), ("own", 0, 3), ("own", 0, 8)])
        self.assertEqual(self.notices(db), {})

    def test_ids_that_went_through_floating_point(self):
        db = self.load([event("B", "f", 0, pid=10, tid=70), event("E", "f", 4, pid=10.0, tid=70.0)])
        self.assertEqual((self.durations(db), self.notices(db)), ([("f", 0, 4)], {}))

    def pairs(self, *spans):
        return self.load([edge for name, start, end in spans for edge in (
            event("B", name, start), {"ph": "E", "ts": end, "pid": 1, "tid": 1})])

    def test_pairs_that_touch_in_any_order(self):
        spans = [("one", 0, 100), ("two", 100, 130), ("three", 130, 150), ("inner", 140, 150)]
        for order in itertools.permutations(spans):
            db = self.pairs(*order)
            self.assertEqual(self.durations(db),
                             [("one", 0, 100), ("two", 0, 30), ("three", 0, 20), ("inner", 1, 10)])
            self.assertEqual(self.notices(db), {})

    def test_pairs_that_overlap_are_told_of(self):
        self.assertEqual(self.notices(self.pairs(("load", 0, 90), ("store", 60, 140))),
                         {"calls that overlap, whose ends were paired by time": 1})

    def test_flows_are_indexed_at_any_number(self):
        # Around the most that one page holds, and enough for three levels.
        for count in (*range(289, 294), 583, 66_000):
            events = [event("X", "f", 10 * i, dur=5, bind_id=i // 2, flow_out=i % 2 == 0,
                            flow_in=i % 2 == 1) for i in range(2 * count)]
            db = self.load(json.dumps(events))
            self.assertEqual(self.sql(db, "PRAGMA integrity_check"), [("ok",)])
            self.assertEqual(self.sql(db, f"SELECT cause FROM flow WHERE effect = {2 * count}"),
                             [(2 * count - 1,)])

    def test_flows_join_calls(self):
        db = self.load(
            [
                event("f", "job", 20, id=1, tid=2),
                event("X", "post", 0, dur=10),
                event("s", "job", 5, id=1),
                event("X", "run", 25, dur=5, tid=2, bind_id="9", flow_out=True),
                event("X", "reply", 40, dur=5, bind_id="9", flow_in=True),
                event("s", "lost", 41, id=2),
            ]
        )
        self.assertEqual(
            self.sql(
                db,
                "SELECT a.function, b.function FROM flows JOIN calls a ON a.call_id = from_call_id "
                "JOIN calls b ON b.call_id = to_call_id ORDER BY 1",
            ),
            [("post", "run"), ("run", "reply")],
        )
        self.assertEqual(self.notices(db), {"flow steps that join no two calls": 1})

    def test_counters_and_instants(self):
        db = self.load(
            [
                event("C", "heap", 2, args={"used": "1.5", "free": 3}),
                event("C", "jobs", 0, args={"value": 7}),
                event("X", "f", 0, dur=5),
                event("i", "mark", 1, args={"n": 1}),
            ]
        )
        self.assertEqual(
            self.sql(db, "SELECT name, time_ns, value FROM counters ORDER BY 1"),
            [("heap free", 2000, 3), ("heap used", 2000, 1.5), ("jobs", 0, 7)],
        )
        self.assertEqual(
            self.sql(db, "SELECT name, call_id, arguments FROM instants"), [("mark", 1, '{"n":1}')]
        )

    def test_cpu_time_in_any_order(self):
        events = [
            event("B", "outer", 0, tts=100),
            event("B", "middle", 1, tts=101),
            event("X", "inner", 2, dur=50, tdur=3),
            event("E", "", 60, tts=106),
            event("E", "", 100, tts=110),
            event("X", "blind", 200, dur=1),
        ]
        for order in (events, [events[i] for i in (0, 3, 1, 4, 2, 5)]):
            top = self.top(self.load(order), "--timing", "cpu")
            self.assertEqual(
                {name: (row["total_ns"], row["self_ns"]) for name, row in top.items()},
                {
                    "outer": (10000, 5000),
                    "middle": (5000, 2000),
                    "inner": (3000, 3000),
                    "blind": (None, None),
                },
            )

    def test_threads_are_named_and_ranked(self):
        def meta(kind, tid, **args):
            return {"ph": "M", "name": kind, "pid": 1, "tid": tid, "args": args}

        db = self.load(
            [event("X", "f", tid, dur=1, tid=tid) for tid in (1, 2, 3, 4)]
            + [
                meta("process_name", 1, name="app"),
                meta("thread_name", 2, name="pool"),
                meta("thread_name", 3, name="pool"),
                meta("thread_sort_index", 4, sort_index="-1"),
            ]
        )
        self.assertEqual(
            [t["thread"] for t in self.rows("info", db)["thread_list"]],
            ["4", "app", "pool 2", "pool 3"],
        )
        self.assertEqual(len(self.rows("calls", db, "--thread", "pool")), 2)
        self.assertEqual(len(self.rows("calls", db, "--thread", "1")), 1)

    def test_locations_are_split_off_names(self):
        names = {
            "depart (airport.py:11)": ("depart", "airport.py", 11),
            "f (C:\\a (x86)\\b.py:2)": ("f", "C:\\a (x86)\\b.py", 2),
            "<module> (<string>:1)": ("<module>", "<string>", 1),
            "connect (localhost:80)": ("connect (localhost:80)", None, None),
            "dial (10.0.0.1:80)": ("dial (10.0.0.1:80)", None, None),
        }
        db = self.load([event("X", name, i, dur=1) for i, name in enumerate(names)])
        self.assertEqual(
            [(c["function"], c["file"], c["line"]) for c in self.rows("calls", db)],
            list(names.values()),
        )

    def test_viztracer(self):
        db = self.load(self.shared("traces/chrome/viztracer-args-print.json"))
        (natto,) = [c for c in self.rows("calls", db, "--function", "taste") if c["exception"]]
        self.assertEqual((natto["args"], natto["return"]), ({"dish": "'natto'"}, None))
        (line,) = self.rows("output", db, "--grep", "sent back")
        serve = self.rows("stack", db, "--line", line["line"])[-1]
        self.assertEqual(
            (serve["function"], serve["args"]["n"], serve["return"]), ("serve", 2, 12.75)
        )
        self.assertIn("def taste", self.sql(db, "SELECT content FROM sources")[0][0])

    def test_viztracer_prints_in_either_spelling(self):
        db = self.load([event("i", f"print - {c}\n", 1, cat=c) for c in ("instant", "INSTANT")])
        self.assertEqual([row["text"] for row in self.rows("output", db)], ["instant", "INSTANT"])

    def test_uftrace(self):
        def call(name, arguments, time):
            return [
                {
                    "ph": "B",
                    "name": name,
                    "ts": time,
                    "pid": 7,
                    "args": {"arguments": f"({arguments})"},
                },
                {"ph": "E", "name": name, "ts": time + 1, "pid": 7, "args": {"retval": "-2"}},
            ]

        db = self.load(
            call("f", r""""a "q", b\xc3\xa9", ',', Vec{1, 2}, 0x10""", 0)
            + call("puts", r'"\x1b[1mhi\x1b[0m"', 2)
            + call("fprintf", r'&_IO_2_1_stderr_, "%d%% of %s\n", 5', 4)
            + call("fprintf", r'0x55, "to a file"', 6)
        )
        first = self.rows("calls", db)[0]
        self.assertEqual(
            (list(first["args"].values()), first["return"]),
            (['"a "q", bé"', "','", "Vec{1, 2}", "0x10"], -2),
        )
        self.assertEqual(
            [(row["text"], row["stream"]) for row in self.rows("output", db)],
            [("hi", "stdout"), ("5% of %s", "stderr")],
        )
        self.assertEqual(self.notices(db), {"writes whose text is approximate": 1})


class Files(Case):
    EVENTS = [event("X", "f", 10 * i, dur=5, args={"text": '}{,"]'}) for i in range(6)]

    def count(self, content):
        return self.top(self.load(content))["f"]["calls"]

    def test_every_wrapping(self):
        lines = [json.dumps(item) for item in self.EVENTS]
        pretty = json.dumps(
            {"stackFrames": {"1": ["]"]}, "traceEvents": self.EVENTS, "x": None}, indent=2
        )
        forms = {
            "pretty": pretty,
            "Windows": "\ufeff" + pretty.replace("\n", "\r\n"),
            "UTF-16": pretty.encode("utf-16"),
            "gzip": gzip.compress(pretty.encode()),
            "lines": "\n\n".join(lines),
            "commas": ",\n".join(lines) + ",",
            "two documents": json.dumps(self.EVENTS[:2])
            + json.dumps({"traceEvents": self.EVENTS[2:]}),
        }
        for form, content in forms.items():
            with self.subTest(form):
                db = self.load(content)
                self.assertEqual((self.top(db)["f"]["calls"], self.notices(db)), (6, {}))

    def test_a_cut_anywhere_loads_the_whole_events_or_says_why_not(self):
        texts = [json.dumps(item) for item in self.EVENTS[:2]]
        content = '{"traceEvents":[' + ",".join(texts) + '],"otherData":{"a":1}}'
        for size in range(0, len(content), 3):
            whole = sum(text in content[:size] for text in texts)
            done = self.tracetui(
                "info",
                self.write("cut.json", content[:size]),
                "--format",
                "json",
                status=0 if whole else 1,
            )
            if whole:
                info = json.loads(done.stdout)
                self.assertEqual(
                    (info["calls"], info["notices"][0]["kind"]), (whole, "files cut short")
                )
            else:
                self.assertRegex(done.stderr.decode(), r"\Atracetui: .*cut\.json: .*\n\Z")

    def test_damage_is_skipped_and_placed(self):
        texts = [json.dumps(item) for item in self.EVENTS]
        for damage in (
            texts[2][:20],
            texts[2][:-2],
            "\0" * 50,
            "WARNING: disk is slow",
            '{"ph":"X","args":',
            "]",
        ):
            with self.subTest(damage):
                content = '{"traceEvents":[' + ",\n".join(texts[:2] + [damage] + texts[3:]) + "]}"
                info = self.rows("info", self.load(content))
                self.assertEqual(
                    (info["calls"], [n["kind"] for n in info["notices"]]),
                    (5, ["damaged stretches skipped"]),
                )
                self.assertRegex(info["notices"][0]["place"], r"byte 2\d\d$")

    def test_a_cut_gzip_stream(self):
        packed = gzip.compress(
            json.dumps([event("X", "f", i, dur=1) for i in range(20000)]).encode()
        )
        db = self.load(packed[: len(packed) // 2])
        self.assertIn(self.top(db)["f"]["calls"], range(5000, 15000))
        self.assertEqual(
            set(self.notices(db)), {"files cut short", "compressed streams cut or damaged"}
        )

    def test_limits(self):
        deep = '[{"ph":"X","ts":0,"args":' + "[" * 100_000
        self.assertIn(
            "nests deeper than the limit of 500", self.refusal("info", self.write("deep", deep))
        )
        calls = "[" + '{"ph":"B","name":"f","ts":1},' * 100_001
        self.assertIn(
            "deeper than the limit of 100000", self.refusal("info", self.write("calls", calls))
        )
        self.assertEqual(self.count(calls[:-29]), 100_000)
        huge = gzip.compress(b'[{"ph":"X","name":"' + b"x" * (130 << 20), 1)
        self.assertIn("over the limit of 64 MB", self.refusal("info", self.write("huge", huge)))
