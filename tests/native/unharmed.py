"""A program whose returns are watched does just what it does untraced."""
from builds import FENTRY, PATCHABLE, SOME_BUILDS, Native

THROWN = "std::runtime_error: out of stock"


class Unharmed(Native):
    def test_every_way_out_of_a_function(self):
        for compiler, level, entry in SOME_BUILDS + [("clang", "-O2", (*FENTRY, "-stdlib=libc++"))]:
            with self.subTest(build=(compiler, level, *entry)):
                program = self.build_file("unharmed.cc", level, *entry, "-ldl", compiler=compiler)
                if "-stdlib=libc++" in entry:
                    # Its unwinder cannot end a thread, with or without a probe.
                    program.append("no-threads")
                self.compare(program, "--args", "--sample", "1000")
                calls = [call for call in self.calls() if call["duration_ns"]]
                self.assertEqual({c["function"]: c["exception"] for c in calls if c["exception"]},
                                 {"thrower": THROWN, "passes": THROWN, "guarded": THROWN,
                                  "rethrows": THROWN, "jumps": "longjmp", "handler": "longjmp",
                                  "raises": "longjmp"})
                results = {c["function"]: c["return"] for c in calls if c["return"] is not None}
                self.assertEqual([results[name] for name in ("catches", "lands", "yields", "main")],
                                 [3, 4, 5, 0])
                self.assertEqual(self.counts()["is_odd"], 501)
                self.assertEqual(self.stack_of("released in a throw"),
                                 ["main", "catches", "rethrows", "guarded", "Guard::~Guard"])
                self.assertEqual(self.stack_of("signal 11"), ["main", "signals", "raises", "handler"])

    def test_a_loop_of_tail_calls_takes_no_room(self):
        self.compare(self.build("""
            __attribute__((noipa)) int pong(long n);
            __attribute__((noipa)) int ping(long n) { return n ? pong(n - 1) : 42; }
            __attribute__((noipa)) int pong(long n) { return ping(n); }
            int main(void) { printf("%d\\n", ping(5000)); }""", "-O2", *FENTRY), "--args")
        self.assertEqual(self.rows("sql", self.db, "SELECT max(depth) < 20 AS flat FROM calls"),
                         [{"flat": 1}])
        self.assertEqual((self.counts()["pong"], self.values()["ping"][0]), (5000, ({"n": 5000}, 42)))

    def test_signals_forks_resolvers_and_nested_functions(self):
        for entry in FENTRY, PATCHABLE:
            self.compare(self.build("""
                #include <errno.h>
                #include <signal.h>
                #include <sys/time.h>
                #include <unistd.h>
                static volatile int ticks;
                static int plain(void) { return 3; }
                static void *resolve(void) { return plain; }
                int chosen(void) __attribute__((ifunc("resolve")));
                int length(const char *text) { return strlen(text); }
                void tick(int n) { ticks += length("a"); }
                int start(int (*how)(void)) { return how(); }
                int main(int count, char **words) {
                    int nested(int n) { return n + count; }
                    signal(SIGALRM, tick);
                    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
                    for (errno = 77; ticks < 200;)
                        if (length(words[0]) != strlen(words[0]) || errno != 77)
                            return 1;
                    signal(SIGALRM, SIG_IGN);
                    if (!start(fork))
                        return 0;
                    if (!vfork())
                        _exit(length(""));
                    while (wait(0) > 0)
                        continue;
                    printf("%d %d\\n", chosen(), nested(1));
                }""", *entry), "--args")
            self.assertEqual(self.stack_of("3 2"), ["main"])
