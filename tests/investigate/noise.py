"""What diff takes for noise, and what it must not."""
import random
import string

import made_up
from made_up import Call, Spelled

NOISE = [
    ("<Job object at 0x7f3a5c2b1d90>", "<Job object at 0x7fe01b44a010>"),
    ("0x55d0c8a012a0", "0x7ffd3c1e9a4c"), ("0x1c3a2a0", "0xe752b0"),
    ("#<User:0x00007f1c0a0b3e28>", "#<User:0x00007fa96d4c11f0>"),
    ("140234567890128", "139871234567888"),
    ("4100", "5200"), ("/proc/4100/fd", "/proc/5200/fd"), ("app-4100.1.log", "app-5200.1.log"),
    ("pid=17", "pid=23"), ("pipe:[88123]", "pipe:[90211]"),
    ("/tmp/clr-debug-pipe-879-150548-in", "/tmp/clr-debug-pipe-943-151259-in"),
    ("1767182400.123456", "1767182461.9"), ("1767182400123", "1767182461900"),
    ("2026-01-02 13:34:15,123 INFO go", "2026-01-03 09:00:01,900 INFO go"),
    ("2026-01-02T13:34:15.5Z", "2026-01-02T13:35:00.25Z"), ("[13:34:15]", "[9:02:44]"),
    ("Thu Dec 31 23:59:59 2026", "Fri Jan  1 00:00:03 2026"),
    ("took 12 ms", "took 950 µs"), ("in 0.31s", "in 1.20s"),
    ("in 0.0144s, 414.9827 runs/s, 207.49 assertions/s.",
     "in 0.0085s, 704.5955 runs/s, 35.22 assertions/s."),
    ("start=812.3312981", "start=9.5512003"),
    ("/tmp/tmpjmmqtiav/a.txt", "/tmp/tmpr_qji3c8/a.txt"),
    ("/tmp/tmp.Zk3aB9xQ1c", "/tmp/tmp.aaBBccDD00"),
    ("/tmp/ccX4fQ2a.o", "/tmp/cc9bHk0P.o"), ("out.k3j2h1.tmp", "out.Zp0qLm.tmp"),
    ("3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a5b", "a1b2c3d4-0000-4abc-8def-123456789abc"),
    ("id=3f2b8c1e5d4a4e6f9a7b0c1d2e3f4a5b", "id=a1b2c3d400004abc8def123456789abc"),
    ("127.0.0.1:43117", "127.0.0.1:52001"), ("Thread-1 (work)", "Thread-12 (work)"),
    ("ok (3ms)", "ok (500ms)"), ("GET /a 200 - 4 ms", "GET /a 200 - 17 ms"),
    ("elapsed=5ms", "elapsed=500ms"), ("timeout=5ms, took 3ms", "timeout=5ms, took 4ms"),
    ("{'a', 'b, c', ('d', 1)}", "{('d', 1), 'b, c', 'a'}"),
    ("[frozenset({'x', 'y'})]", "[frozenset({'y', 'x'})]"),
    ('Set["a", :b, 3]', 'Set[3, :b, "a"]'),
    ("{'a', 'b', … 7 more}", "{'long', 'k', … 7 more}"),
]
BEHAVIOUR = [
    ("Set[1, 2]", "Set[1, 3]"), ("SortedSet[1, 2]", "SortedSet[2, 1]"),
    ("rate=2.25MB/s", "rate=9.75MB/s"), ("sent 2 runs/s", "sent 3 runs/s"),
    ("0xdeadbeef", "0xcafebabe"), ("0x10000000", "0x20000000"), ("0x0", "0x55d0c8a012a0"),
    ("4100", "4242"), ("1", "2"), ("pid=0", "pid=23"), ("2147483647", "2147483646"),
    ("1999-01-02 13:34:15", "1999-01-02 14:34:15"), ("2024-03-01", "2024-03-02"),
    ("timeout=30", "timeout=5"), ("timeout=0.5", "timeout=2.5"), ("wait 5s", "wait 30s"),
    ("3.14159265", "3.14159266"), ("/tmp/input1.txt", "/tmp/input2.txt"),
    ("/tmp/config.txt", "/tmp/backup.txt"), ("/tmp/tmpjmmqtiav/a", "/tmp/tmpr_qji3c8/b"),
    ("/srv/k3j2h1.db", "/srv/Zp0qLm.db"), ("00:11:22:33:44:55", "00:11:22:33:44:56"),
    ("d41d8cd98f00b204e9800998ecf8427e", "0cc175b9c0f1b6a831c399e269772661"),
    ("127.0.0.1:8080", "127.0.0.1:8081"), ("12 items", "13 items"),
    ("timeout=500ms", "timeout=5ms"), ("500ms", "5ms"),
    ("{'window': '0.5s'}", "{'window': '2.5s'}"),
    ("retry in 100 ms", "retry in 200 ms"), ("a 0.25s delay", "a 0.75s delay"),
    ("at 09:00:00", "at 17:30:00"), ("{'a', 'b'}", "{'a', 'c'}"), ("{1, 2}", "{2, 1}"),
    ("{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}"), ("['a', 'b']", "['b', 'a']"),
    ("<Job 1 at 0x7f3a5c2b1d90>", "<Job 2 at 0x7fe01b44a010>"),
]


class Noise(made_up.Case):
    def differing(self, pairs, *options):
        """Each pair is tried as an argument, a result and a line of output."""
        traces = [self.trace([Call(f"f{number}", pair[side], x=Spelled(pair[side]),
                                   returns=Spelled(pair[side]))
                              for number, pair in enumerate(pairs)], pid=pid)
                  for side, pid in enumerate([4100, 5200])]
        return [pairs[int(row["function"][1:])] for row in self.differences(*traces, *options)]

    def test_noise_is_ignored(self):
        self.assertEqual(self.differing(NOISE), [])

    def test_behaviour_is_not(self):
        self.assertEqual(self.differing(BEHAVIOUR), [pair for pair in BEHAVIOUR for _ in range(3)])

    def test_exact_ignores_nothing(self):
        self.assertEqual(len(self.differing(NOISE, "--exact")), 3 * len(NOISE))

    def told(self, *arguments):
        return self.tracetui("diff", *arguments, status=None).stderr.decode()

    def test_noise_is_counted(self):
        def run(port, wait, at, n=1):
            return self.trace(Call("main", Call("connect", port=port, took=wait), Call("idle"),
                                   Call("book", Call("when", returns=at), f"at {at}", at=at, n=n)))
        left, right = run(50051, "0.512ms", "09:00:07"), run(50052, "5.331ms", "17:30:07")
        self.assertEqual(self.gist(left, right), [])
        for options, places in [([], "3 calls and 1 line of output"), (["-k", "return"], "1 call"),
                                (["-k", "output"], "1 line of output"),
                                (["--function", "connect"], "1 call"),
                                (["--exclude", "book"], "1 call"),
                                (["--ignore", "..:..:07"], "1 call")]:
            self.assertIn(f"in {places} were taken for noise; --exact",
                          self.told(left, right, *options), options)
        other = run(50052, "5.331ms", "17:30:07", n=2)
        self.assertIn("in 3 calls and 1 line", self.told(left, other))
        self.assertIn("in at least 2 calls", self.told(left, other, "--first"))
        self.assertEqual(self.told(left, right, "--exact") + self.told(left, left), "")

    def test_all_noise_is_counted(self):
        traces = [self.trace([Call("f", x=Spelled(pair[side])) for pair in NOISE], pid=pid)
                  for side, pid in enumerate([4100, 5200])]
        self.assertIn(f"in {len(NOISE)} calls were", self.told(*traces))

    def test_a_counter_may_pass_through_a_pid(self):
        self.assertEqual(self.differing([(f"{n} at 0x7f3a5c2b1d90", f"{n} at 0x7fe01b44a010")
                                         for n in (4100, 5200)]), [])

    def test_made_up_names(self):
        chance = random.Random(1)

        def path(letters, size):
            return f"[4100] /tmp/job-{''.join(chance.choices(letters, k=size))}/out"
        pairs = [(path(*style), path(*style).replace("4100", "5200"))
                 for style in [(string.ascii_lowercase + string.digits + "_", 8),
                               (string.ascii_letters + string.digits, 6)] for _ in range(300)]
        self.assertEqual(self.differing(pairs), [])

    def test_noise_may_move_a_cut(self):
        def spelling(address, total):
            return f"Job{{at: {address}, total: {total}, notes: [{'1, ' * 200}"[:480] + "…"
        pairs = [(spelling("0x1c3a2a0", 5), spelling("0xe752b0", total)) for total in (5, 6)]
        self.assertEqual(self.differing(pairs, "--kind", "argument,return"), [pairs[1]] * 2)

    def test_what_a_clock_gave_is_noise_wherever_it_goes(self):
        def run(now):
            return self.trace([Call("time.perf_counter", returns=now), Call("note", x=now)])
        self.assertEqual(self.gist(run(812.3312981), run(9.5512003)), [])

    def test_the_program_may_have_a_clock_of_its_own(self):
        def run(result):
            return self.trace([Call("clock (game.py:3)", returns=result), Call("f", x=result)])
        self.assertEqual([row[0] for row in self.gist(run(1000001), run(1000002))],
                         ["return", "argument"])
