"""The binary formats: pprof and Perfetto."""
import gzip
import zlib

from harness import Case
from wire import message, varint


def packed(*numbers):
    return b"".join(map(varint, numbers))


STRINGS = ["", "objects", "count", "space", "bytes", "wait", "milliseconds", "main", "inlined",
           "a.go", "/lib/libc.so"]
PROFILE = message(
    1, message(1, 1, 2, 2), 1, message(1, 3, 2, 4), 1, message(1, 5, 2, 6),
    2, message(1, packed(2, 1), 2, packed(2, 64, 5)), 2, message(1, 1, 2, 1, 2, 16, 2, 7),
    3, message(1, 1, 5, 10), 4, message(1, 1, 4, message(1, 2), 4, message(1, 1)),
    4, message(1, 2, 2, 1), 5, message(1, 1, 2, 7, 4, 9, 5, 3), 5, message(1, 2, 2, 8),
    *(part for string in STRINGS for part in (6, string)))


class Pprof(Case):
    def figures(self, content, *options):
        return {name: (row["samples"], row["weight"], row["total_ns"])
                for name, row in self.top(self.load(content, *options)).items()}

    def test_last_type_is_the_default(self):
        figures = self.figures(gzip.compress(PROFILE))
        self.assertEqual({name: (samples, ns) for name, (samples, _, ns) in figures.items()},
                         {"main": (3, 12_000_000), "inlined": (3, 12_000_000),
                          "[libc.so]": (2, 5_000_000)})

    def test_choice_of_type(self):
        self.assertEqual(self.figures(PROFILE, "--sample-type", "space")["main"], (3, 80, None))
        self.assertEqual(self.figures(PROFILE + message(14, 1))["main"], (3, None, None))
        self.assertIn("only of objects, space, wait",
                      self.refusal("load", self.write("p", PROFILE), "--sample-type", "cpu"))

    def test_bad_samples_are_counted(self):
        db = self.load(PROFILE + message(2, message(1, 9, 2, packed(1, 1, 1)),
                                         2, message(1, 1, 2, packed(1, 1, -1))))
        self.assertEqual(self.notices(db), {"damaged samples skipped": 1,
                                            "samples with negative values skipped": 1})

    def test_cut(self):
        self.assertRegex(self.refusal("load", self.write("p", PROFILE[:-3])),
                         r"byte \d+: the pprof profile is cut")


def packet(*fields):
    return message(1, message(10, 1, *fields))


BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
TRACKS = (packet(60, message(1, 1, 3, message(1, 7, 6, "app")))
          + packet(60, message(1, 2, 4, message(1, 7, 2, 8, 5, "worker")))
          + packet(60, message(1, 3, 5, 1, 2, "queue", 8, b""))
          + packet(60, message(1, 4, 5, 1, 2, "GPU")))


def event(time, kind, *fields, track=2):
    return packet(8, time, 11, message(9, kind, 11, track, *fields))


class Perfetto(Case):
    def calls(self, db):
        return [(call["function"], call["thread"], call["start_ns"], call["duration_ns"])
                for call in self.rows("calls", db, "--sort", "start")]

    def test_slices_values_and_counters(self):
        listed = message(10, "list", 12, message(5, 0.1), 12, message(11, message(10, "k", 2, 1)))
        db = self.load(
            TRACKS + event(100, BEGIN, 23, "outer", 4, message(10, "n", 4, -3), 4, listed)
            + event(110, BEGIN, 23, "draw", track=4) + event(120, INSTANT, 23, "mark")
            + event(130, COUNTER, 44, 2.5, track=3) + event(200, END) + event(300, END, track=4))
        self.assertEqual(self.calls(db), [("outer", "worker", 0, 100), ("draw", "GPU", 10, 190)])
        self.assertEqual(self.rows("calls", db, "--function", "outer")[0]["args"],
                         {"n": -3, "list": [0.1, {"k": True}]})
        self.assertEqual(self.rows("sql", db, "SELECT name, value FROM counters"),
                         [{"name": "queue", "value": 2.5}])
        self.assertEqual(self.rows("sql", db, "SELECT name FROM instants"), [{"name": "mark"}])

    def test_state_of_a_sequence(self):
        def start(microseconds, name):
            clocks = message(1, message(1, 6, 2, microseconds * 1000),
                             1, message(1, 64, 2, microseconds + 5, 3, 1, 4, 1000))
            return packet(13, 1, 6, clocks, 59, message(58, 64, 11, message(11, 2)),
                          12, message(2, message(1, 1, 2, name)))
        pair = (packet(8, 2, 13, 2, 11, message(9, BEGIN, 10, 1))
                + packet(8, 3, 13, 2, 11, message(9, END)))
        db = self.load(TRACKS + start(10, "first") + pair + packet(42, 1) + pair
                       + message(1, message(50, zlib.compress(start(50, "second") + pair))))
        self.assertEqual(self.calls(db),
                         [("first", "worker", 0, 3000), ("second", "worker", 40_000, 3000)])
        self.assertEqual(self.notices(db), {"events after lost packets skipped": 2})

    def test_an_exact_end_does_not_overtake_a_rounded_one(self):
        clocks = message(1, message(1, 6, 2, 0), 1, message(1, 64, 2, 0, 3, 1, 4, 1000))
        db = self.load(TRACKS + packet(6, clocks, 59, message(58, 64))
                       + event(1, BEGIN, 23, "outer") + event(1, BEGIN, 23, "inner") + event(3, END)
                       + packet(58, 6, 8, 4700, 11, message(9, END, 11, 2)))
        self.assertEqual(self.calls(db), [("outer", "worker", 0, 4000),
                                          ("inner", "worker", 1000, 3000)])
        self.assertEqual(self.notices(db), {})

    def test_zstd_packets_beside_plain_ones(self):
        pair = self.write("pair", event(1, BEGIN, 23, "packed") + event(5, END))
        frame = self.run_program(self.need_program("zstd"), "-c", pair).stdout
        db = self.load(TRACKS + packet(133, frame) + event(7, BEGIN, 23, "f") + event(9, END))
        self.assertEqual(self.calls(db), [("packed", "worker", 0, 4), ("f", "worker", 6, 2)])
        self.assertEqual(self.notices(db), {})
        db = self.load(TRACKS + packet(133, frame[:-9]) + event(7, BEGIN, 23, "f") + event(9, END))
        self.assertEqual(self.notices(db)["damaged packets skipped"], 1)

    def test_descriptors_that_come_late(self):
        db = self.load(event(1, BEGIN, 23, "outer") + event(2, BEGIN, 23, "draw", track=4) + TRACKS
                       + event(3, BEGIN, 23, "inner") + event(4, END) + event(8, END, track=4)
                       + event(9, END))
        self.assertEqual(self.calls(db), [("outer", "worker", 0, 8), ("draw", "GPU", 1, 6),
                                          ("inner", "worker", 2, 1)])
        self.assertEqual((self.rows("info", db)["threads"], self.notices(db)), (2, {}))

    def test_machines_with_the_same_ids_stay_apart(self):
        guest = packet(98, 2, 60, message(1, 2, 4, message(1, 7, 2, 8, 5, "guest")))
        db = self.load(TRACKS + guest + event(1, BEGIN, 23, "f")
                       + packet(98, 2, 8, 2, 11, message(9, BEGIN, 11, 2, 23, "g")) + event(4, END)
                       + packet(98, 2, 8, 9, 11, message(9, END, 11, 2)))
        self.assertEqual(self.calls(db), [("f", "worker", 0, 3), ("g", "guest", 1, 7)])

    def test_another_machine_s_clock_is_aligned(self):
        def clocks(boot, date):
            return message(1, message(1, 6, 2, boot), 1, message(1, 1, 2, 10**18 + date))

        def exchange(guest, host):
            return message(1, message(2, clocks(guest, guest), 3, clocks(host, host)))

        def start_on_guest(context):
            db = self.load(packet(6, clocks(1000, 1000)) + context + TRACKS
                           + packet(98, 2, 60, message(1, 2, 4, message(1, 7, 2, 8)))
                           + event(2000, BEGIN, 23, "f") + event(2001, END)
                           + packet(98, 2, 8, 52_500, 11, message(9, BEGIN, 11, 2, 23, "g"))
                           + packet(98, 2, 8, 52_600, 11, message(9, END, 11, 2)))
            return self.calls(db)[1][2], self.notices(db)

        # The guest's boot clock is 50,000 ahead, and a message takes 40 each way.
        sync = packet(98, 2, 107, exchange(51_000, 1040) + exchange(51_080, 1120))
        snapshot = packet(98, 2, 6, clocks(51_000, 1200))
        self.assertEqual(start_on_guest(sync + snapshot), (500, {}))
        self.assertEqual(start_on_guest(snapshot + sync), (500, {}))
        self.assertEqual(start_on_guest(snapshot),
                         (700, {"events placed by another machine's time of day": 2}))
        self.assertEqual(start_on_guest(b""),
                         (50_500, {"events on another machine's own clock": 2}))

    def test_other_data_is_counted(self):
        db = self.load(TRACKS + packet(66, b"") * 2 + packet(35, b"") + event(1, BEGIN, 23, "f")
                       + event(5, END))
        self.assertEqual(self.notices(db), {"packets of other data sources skipped": 2})

    def test_cut(self):
        db = self.load((TRACKS + event(1, BEGIN, 23, "f") + event(5, END) + event(9, BEGIN))[:-2])
        self.assertEqual(self.calls(db), [("f", "worker", 0, 4)])
        self.assertEqual(self.notices(db), {"files cut short": 1})

    def test_kernel_events_alone(self):
        self.assertIn("traceconv", self.refusal("load", self.write("t", packet(1, b"") * 3)))
