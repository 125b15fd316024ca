"""Programs that were not built for tracing: the stacks of their output, and samples."""
from builds import PATCHABLE, Native

PRINTER = """\
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #define AFTER() __asm__ volatile("")
    static inline __attribute__((always_inline)) void say(int n) { printf("total %d\\n", n); }
    __attribute__((noinline)) void report(int n) {
        _Alignas(64) volatile char aligned[64]; volatile char sized[n]; *aligned = *sized = 0;
        say(n); AFTER(); }
    __attribute__((noinline)) void on_signal(int n) { fputs("signalled\\n", stderr); AFTER(); }
    int compare(const void *a, const void *b) { puts("comparing"); return 0; }
    void *work(void *n) { report(2); return n; }
    int main(int count, char **words) {
        unsigned long thread;
        report(count);
        qsort((int[]){1, 2}, 2, sizeof(int), compare);
        signal(SIGUSR1, on_signal); raise(SIGUSR1);
        pthread_create(&thread, 0, work, 0); pthread_join(thread, 0);
    }"""

SPINNER = """
    #include <errno.h>
    #include <poll.h>
    #include <pthread.h>
    #include <signal.h>
    #include <stdio.h>
    #include <threads.h>
    #include <time.h>
    #include <unistd.h>
    static long ms_on(clockid_t clock) {
        struct timespec now;
        clock_gettime(clock, &now);
        return now.tv_sec * 1000 + now.tv_nsec / 1000000;
    }
    /* A thread that often reads its CPU clock may be switched out before every tick. */
    static inline __attribute__((always_inline)) void spin(long ms) {
        for (long left = ms, end = ms_on(CLOCK_THREAD_CPUTIME_ID) + ms; left > 0;
             left = end - ms_on(CLOCK_THREAD_CPUTIME_ID))
            for (long until = ms_on(CLOCK_MONOTONIC) + left; ms_on(CLOCK_MONOTONIC) < until;)
                for (volatile int i = 0; i < 20000; i++);
    }
    __attribute__((noipa)) void *heavy(void *n) {
        pthread_setname_np(pthread_self(), "cook"); spin(300);
    }
    __attribute__((noipa)) int light(void *n) { spin(100); return -5; }
    __attribute__((noipa)) void forked(void) { spin(100); }
    """


class Stacks(Native):
    def stack_rows(self, line):
        return self.rows("stack", self.db, "--line", line)

    def test_each_line_has_the_stack_that_printed_it(self):
        for compiler, *flags in (("gcc", "-O0"), ("gcc", "-O2", "-D_FORTIFY_SOURCE=2", "-no-pie"),
                                 ("clang", "-O2", "-fomit-frame-pointer")):
            with self.subTest(build=(compiler, *flags)):
                self.compare(self.build(PRINTER, *flags, compiler=compiler))
                line = next(row["line"] for row in self.rows("output", self.db)
                            if row["text"] == "total 1")
                rows = self.stack_rows(line)
                self.assertEqual([(row["function"], row["args"]["at"]) for row in rows],
                                 [("main", "program.c:14"), ("report", "program.c:8"),
                                  ("say", "program.c:5")])
                self.assertEqual([(row["at_file"], row["at_line"]) for row in rows],
                                 [(rows[0]["file"], number) for number in (14, 8, 5)])
                self.assertEqual(self.stack_of("total 2"), ["work", "report", "say"])
                for text, function in ("comparing", "compare"), ("signalled", "on_signal"):
                    stack = self.stack_of(text)
                    self.assertEqual((stack[0], stack[-1]), ("main", function))
                row = self.top(self.db)["report"]
                self.assertEqual((row["file"], row["line"]), (str(self.dir / "program.c"), 6))
                self.assertFalse(row["calls"])

    def test_cpp_streams_fall_to_their_caller(self):
        self.compare(self.build("""
            #include <iostream>
            namespace shop { void greet(int n) { std::cout << "hello " << n << std::endl; } }
            int main(int count, char **) { shop::greet(count); }""", "-O2", name="program.cc"))
        self.assertEqual(self.stack_of("hello 1"), ["main", "shop::greet"])

    def test_pieces_of_a_line_share_their_stack(self):
        self.compare(self.build("""
            void dots(void) { for (int i = 0; i < 5000; i++) printf("%d", i % 10); }
            int main(void) { dots(); }"""))
        self.assertEqual(set(self.printers().values()), {"dots"})
        self.assertLess(len(self.calls()), 1000)

    def test_a_stock_program_has_offsets(self):
        self.compare(["ls", "/no/such/file"])
        stack = self.stack_rows(1)
        self.assertGreater(len(stack), 1)
        for row in stack:
            self.assertRegex(row["function"] + " " + row["args"]["at"], r"^\S+ ls\+0x[0-9a-f]+$")

    def test_output_outside_the_selected_functions_has_its_stack(self):
        self.compare(self.build(PRINTER, *PATCHABLE), "--include", "compare")
        self.assertEqual(self.stack_of("comparing"), ["compare"])
        self.assertEqual(self.stack_of("total 1"), ["main", "report", "say"])

    def test_a_wrecked_or_endless_stack_is_marked(self):
        self.compare(self.build("""
            void wreck(void) {
                void **frame = __builtin_frame_address(0), *kept = *frame;
                *frame = (void *)-4096L; puts("wrecked"); *frame = kept;
            }
            void dive(int n) { n ? dive(n - 1) : puts("deep"); }
            int main(void) { wreck(); dive(3000); }"""))
        self.assertEqual(self.stack_of("wrecked"), ["[unknown callers]", "main", "wreck"])
        self.assertEqual(self.stack_of("deep")[:2], ["[unknown callers]", "dive"])


class Samples(Native):
    def test_all_threads_and_children_are_sampled_whatever_they_block(self):
        self.compare(self.build(SPINNER + """
            int main(void) {
                sigset_t all; pthread_t one; thrd_t two; int result;
                sigfillset(&all);
                sigprocmask(SIG_BLOCK, &all, 0);
                pthread_create(&one, 0, heavy, 0);
                thrd_create(&two, light, 0);
                printf("%d ", setgid(getgid()));
                fflush(stdout);
                if (!fork()) { forked(); _exit(0); }
                pthread_join(one, 0); thrd_join(two, &result); wait(0);
                sigpending(&all);
                printf("%d %d\\n", result, sigisemptyset(&all));
            }""", "-O2"), "--sample", "1000")
        top = self.top(self.db)
        for function, expected in ("heavy", 300), ("light", 100), ("forked", 100):
            self.assertAlmostEqual(top[function]["samples"], expected, delta=expected * 0.4)
            self.assertFalse(top[function]["calls"])
        self.assertEqual(self.callers("spin"), {"heavy", "light", "forked"})
        self.assertEqual({row["thread"] for row in self.calls("heavy")}, {"cook"})

    def test_no_system_call_is_interrupted(self):
        program = self.build(SPINNER + """
            int main(int count, char **words) {
                static char block[1 << 20];
                sigset_t all, none;
                sigfillset(&all); sigemptyset(&none); sigprocmask(SIG_BLOCK, &all, 0);
                int zero = open("/dev/zero", 0), left = atoi(words[1]);
                for (int i = 0; i < 100; i++) {
                    struct timespec moment = {0, 20000};
                    if (read(zero, block, sizeof block) != sizeof block || nanosleep(&moment, 0) ||
                        ppoll(0, 0, &moment, &none) ||
                        sigtimedwait(&all, 0, &moment) != -1 || errno != EAGAIN)
                        return 1;
                }
                spin(5);
                sprintf(block, "%d", left - 1);
                return left ? execl(words[0], words[0], block, NULL) : 0;
            }""", "-O2")
        self.record(program + ["15"], "--sample", "10000")
        self.assertGreater(self.top(self.db)["main"]["samples"], 100)

    def test_wrong_rates_are_refused(self):
        for rate in "0", "fast", "10001":
            self.assertIn("from 1 to 10000",
                          self.refusal("record", "--sample", rate, "true", status=2))
