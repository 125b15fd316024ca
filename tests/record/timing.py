"""The timing modes, against durations that the program measures for itself."""
import statistics

from recorder import Recording, on_each_python

MILLISECOND = 1000000

TIMED = r"""
    #include <stdio.h>
    #include <time.h>
    #define UNTRACED __attribute__((no_instrument_function))
    UNTRACED long now(clockid_t clock) {
        struct timespec time;
        clock_gettime(clock, &time);
        return time.tv_sec * 1000000000L + time.tv_nsec;
    }
    UNTRACED void spin_for(long ns) {
        for (long end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;);
    }
    void spin(void) { spin_for(20000000); }
    void nap(void) { nanosleep(&(struct timespec){0, 40000000}, NULL); }
    __attribute__((noinline)) void empty(void) { __asm__ volatile(""); }
    void burst(void) { for (int i = 0; i < 2000; i++) empty(); }
    void known(void) {
        long began = now(CLOCK_MONOTONIC);
        while (now(CLOCK_MONOTONIC) - began < 100000);
        printf("%ld\n", now(CLOCK_MONOTONIC) - began);
    }
    void round_of(void) { burst(); known(); }
    int main(void) {
        long began = now(CLOCK_MONOTONIC);
        spin(), nap();
        fprintf(stderr, "%ld\n", now(CLOCK_MONOTONIC) - began);
        for (int i = 0; i < 41; i++) round_of();
    }
    """


def quick(values):
    return sorted(values)[len(values) // 10]


class Timing(Recording):
    def durations(self, function, timing):
        rows = self.rows("calls", self.db, "--function", function, "--timing", timing)
        return [row["duration_ns"] for row in rows]

    def total(self, function, timing):
        return self.top(self.db, "--timing", timing)[function]["total_ns"]

    def undisturbed(self, function, timing):
        """Other work on the machine only adds to a call, so the quickest tenth is the truth."""
        return quick(self.durations(function, timing))

    def typical(self, measure):
        """The median of a figure over recordings, each of which calibrates itself anew."""
        return statistics.median(measure() for _ in range(5))

    def test_wall_and_cpu_time(self):
        program = self.compile(TIMED, "-O1")
        for options in [], ["--no-timeline"]:
            done = self.record(program, "-q", "--cpu-time", *options)
            wall = self.total("spin", "wall") + self.total("nap", "wall")
            self.assertTrue(60 * MILLISECOND <= wall * 1.001 and wall <= int(done.stderr) * 1.001)
            self.assertAlmostEqual(self.total("spin", "cpu"), 20 * MILLISECOND,
                                   delta=2 * MILLISECOND)
            self.assertLess(self.total("nap", "cpu"), 2 * MILLISECOND)

    def test_the_coarse_clock_keeps_counts_order_and_long_times(self):
        program = self.compile(TIMED, "-O1")

        def share_of_true_time():
            done = self.record(program, "-q", "--clock", "coarse")
            self.assert_captured(done)
            self.assertEqual((self.counts()["empty"], self.callers("empty")), (82000, {"burst"}))
            self.assertEqual(set(self.printers().values()), {"main", "known"})
            return (self.total("spin", "wall") + self.total("nap", "wall")) / int(done.stderr)
        self.assertAlmostEqual(self.typical(share_of_true_time), 1, delta=0.25)

    def overhead_left(self, program):
        """Each round is a known time, and a burst of empty calls that is nearly all overhead."""
        known = quick([int(line) for line in self.record(program, "-q").stdout.split()])
        wall, compensated = (self.undisturbed("round_of", timing)
                             for timing in ("wall", "compensated"))
        self.assertRegex(self.info()["estimated_overhead"],
                         r"^[\d.]+ [mµ]?s, of which [\d.]+ [nµ]?s for each call$")
        self.assertGreater(self.undisturbed("known", "compensated"), known * 0.95)
        self.assertGreater(compensated, known * 0.95)
        return (compensated - known) / (wall - known)

    def least_overhead_left(self, program):
        """Other work may slow a run after its calibration, so the second best of seven counts."""
        return sorted(self.overhead_left(program) for _ in range(7))[1]

    def test_compensation_of_c(self):
        program = self.compile(TIMED, "-O1")
        self.assertLess(self.least_overhead_left(program), 0.25)
        bursts = 41 * self.undisturbed("burst", "wall")

        def share_taken_off():
            self.record(program, "--no-timeline")
            return (self.total("burst", "wall") - self.total("burst", "compensated")) / bursts
        self.assertGreater(self.typical(share_taken_off), 0.5)

    @on_each_python
    def test_compensation_of_python(self):
        program = self.script("""
            from time import monotonic_ns
            def empty(): pass
            def burst():
                for _ in range(2000): empty()
            def known():
                began = monotonic_ns()
                sum(range(20000))
                return monotonic_ns() - began
            def round_of():
                burst()
                return known()
            print(*[round_of() for _ in range(41)])
            """)
        self.assertLess(self.least_overhead_left(program), 0.6)

    @on_each_python
    def test_compensation_of_python_values_and_lines(self):
        program = self.script("""
            def leaf(i): return i
            def burst():
                for i in range(2000):
                    leaf(i)
            for _ in range(41): burst()
            """)

        def share_left(option):
            self.record(program, "-q", option)
            return self.undisturbed("burst", "compensated") / self.undisturbed("burst", "wall")
        for option in "--args", "--lines":
            self.assertLess(self.typical(lambda: share_left(option)), 0.35, option)

    @on_each_python
    def test_work_that_is_hidden_is_not_taken_for_overhead(self):
        self.record(self.script("""
            import sched
            timer = sched.scheduler()
            timer.enter(0.3, 0, int)
            timer.run()
            """))
        wall, compensated = (self.total("sched.scheduler.run", timing)
                             for timing in ("wall", "compensated"))
        self.assertGreater(compensated, 150 * MILLISECOND)
        self.assertLess(compensated, wall)
