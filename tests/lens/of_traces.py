"""The built-in lenses, on other tools' traces."""
import json

import lensing  # noqa: F401
from harness import SAMPLES, Case
from terminal import span

STRACE = """\
7 10:00:00.000000 openat(AT_FDCWD, "a", O_RDONLY) = -1 ENOENT (No such file or directory) <0.000010>
7 10:00:00.100000 clock_nanosleep(CLOCK_REALTIME, 0, {tv_sec=2, tv_nsec=0}, NULL) = 0 <2.000000>
7 10:00:02.200000 futex(0x1000, FUTEX_WAIT, 2, NULL) = 0 <0.500000>
7 10:00:02.800000 futex(0x1000, FUTEX_WAKE, 1) = 0 <0.000005>
"""


def otlp_span(number, name, start, end, parent=None, **attributes):
    return {"traceId": "ab" * 16, "spanId": f"{number:016x}", "name": name,
            "parentSpanId": f"{parent:016x}" if parent else "",
            "startTimeUnixNano": str(10**18 + start), "endTimeUnixNano": str(10**18 + end),
            "attributes": [{"key": key.replace("__", "."), "value": {"stringValue": value}}
                           for key, value in attributes.items()]}


class Traces(Case):
    def table(self, db, lens, name, *columns, options=()):
        return [tuple(row[column] for column in columns)
                for row in self.rows("lens", db, lens, name, *options)]

    def test_every_table_runs_on_a_trace_that_has_nothing_for_it(self):
        for trace in SAMPLES / "words.strace", self.write("a.folded", "main;work 3\n"):
            db = self.load(trace)
            for lens in self.rows("lens"):
                self.rows("lens", db, lens["lens"])
                self.rows("lens", db, lens["lens"], "--function", "nothing")

    def test_strace(self):
        db = self.load(STRACE)
        self.assertEqual(self.table(db, "waits", "places", "kind", "total_ns", "share"),
                         [("sleep", 2_000_000_000, 0.8), ("lock", 500_000_000, 0.2)])
        ((function, exception),) = self.table(db, "exceptions", "kinds", "raised_in", "exception")
        self.assertEqual((function, exception[:6]), ("openat", "ENOENT"))

    def test_opentelemetry(self):
        spans = [otlp_span(1, "GET /cart/7", 0, 1000, http__response__status_code="200")]
        spans += [otlp_span(2 + n, "query", 100 * n, 100 * n + 50, 1,
                            db__statement=f"SELECT {n} FROM item") for n in range(5)]
        db = self.load(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
        self.assertEqual(self.table(db, "db", "repeated", "times", "total_ns", "statement"),
                         [(5, 250, "SELECT ? FROM item")])
        self.assertEqual(self.table(db, "http", "routes", "route", "statuses"),
                         [("GET /cart/{id}", "200")])

    def test_stats(self):
        db = self.load([span("fetch", 100 * n, ms) for n, ms in enumerate([1, 1, 2, 3, 4, 60])])
        self.assertEqual(self.table(db, "stats", "latency", "calls", "min_ns", "max_ns"),
                         [(6, 1_000_000, 60_000_000)])
        self.assertEqual(self.table(db, "stats", "histogram", "from_ns", "below_ns", "calls"),
                         [(1_000_000, 2_000_000, 2), (2_000_000, 5_000_000, 3),
                          (50_000_000, 100_000_000, 1)])
        self.assertEqual(self.table(db, "stats", "outliers", "call_id"), [(6,)])
        self.assertEqual(self.table(db, "stats", "latency", "calls", "median_ns", "max_ns",
                                    options=("--until", "450ms")), [(5, 2_000_000, 4_000_000)])
