"""Where the threads of a recorded program are while it hangs, and when a signal ends it."""
import os
import platform
import signal

import recorder

DEADLOCK = """\
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t both;
void debit(void) { pthread_mutex_lock(&a); pthread_barrier_wait(&both);
    pthread_mutex_lock(&b); }
void credit(void) { pthread_mutex_lock(&b); pthread_barrier_wait(&both);
    pthread_mutex_lock(&a); }
void *worker(void *unused) { credit(); return unused; }
void *idle(void *unused) { char byte; read(0, &byte, 1); _exit(0); }
void leave(int number) { _exit(3); }
int main(int count)
{
    pthread_t thread;
    if (count > 1) signal(SIGTERM, leave);
    pthread_barrier_init(&both, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    for (int i = 0; i < 3; i++) pthread_create(&thread, NULL, idle, NULL);
    printf("%d\\n", getpid()); fflush(stdout);
    debit();
}
"""
SPIN = """\
#include <stdio.h>
#include <unistd.h>
volatile long turns;
void spin(void) { for (;;) turns++; }
int main(void) { alarm(300); printf("%d\\n", getpid()); fflush(stdout); spin(); }
"""


class Hangs(recorder.Recording):
    def setUp(self):
        super().setUp()
        if platform.machine() != "x86_64":
            self.skipTest("stacks are read on x86-64 only")

    def begin(self, command, *options):
        self.db.unlink(missing_ok=True)
        self.process = self.start(command, *options)
        self.pid = int(self.process.stdout.readline())

    def ending(self):
        return self.rows("stack", self.db, "--end", "--limit", 1000)

    def deadlocked(self, rows):
        return {(row["function"], row["at_line"], row["system_call"], row["waits_for"][:7])
                for row in rows if row["deadlock"] and row["function"] in ("debit", "credit")}

    def await_deadlock(self):
        self.wait_until(lambda: len(self.deadlocked(self.ending())) == 2)
        self.await_age()

    def await_age(self):
        """A process that has only just started is not looked at as it ends."""
        self.wait_until(lambda: self.info()["duration_ns"] > 300000000)

    def assert_deadlock(self):
        rows = self.ending()
        self.assertEqual(self.deadlocked(rows),
                         {("debit", 8, "futex", "mutex b"), ("credit", 10, "futex", "mutex a")})
        self.assertEqual([row["system_call"] for row in rows if row["function"] == "idle"],
                         ["read"] * 3)
        self.assertEqual(sorted((row["caller"], row["waits_for"][:7])
                                for row in self.rows("lens", self.db, "waits", "threads")
                                if row["deadlock"]), [("credit", "mutex a"), ("debit", "mutex b")])
        self.assertIn(b"deadlock: thread", self.tracetui("stack", self.db, "--end").stderr)
        return rows

    def end(self, number, status):
        os.kill(self.pid, number)
        self.assertEqual(self.process.wait(), status)

    def test_a_deadlock_while_it_runs_and_after_an_interrupt(self):
        for flags in ((), ("-finstrument-functions",), ("-fpatchable-function-entry=5",),
                      ("-static",)):
            with self.subTest(flags):
                self.begin(self.compile(DEADLOCK, *flags, instrument=False))
                self.await_deadlock()
                self.assert_deadlock()
                self.end(signal.SIGINT, -signal.SIGINT)
                rows = self.assert_deadlock()
                self.assertEqual([row["signal"] for row in rows if row["signal"]], ["SIGINT"])
                (debit,) = [row for row in rows if row["function"] == "debit"]
                self.assertEqual(debit["unfinished"], "-f" in "".join(flags))

    def test_the_answer_is_that_of_stack_pid(self):
        self.begin(self.compile(DEADLOCK, instrument=False))
        self.await_deadlock()
        keys = "tid", "function", "at_line", "state", "system_call", "waits_for", "deadlock"
        recorded, direct = ([[row[key] for key in keys] for row in rows]
                            for rows in (self.ending(), self.rows("stack", "--pid", self.pid)))
        self.assertEqual(sorted(recorded, key=str), sorted(direct, key=str))
        self.assertIn("[and 2 more like this thread]", self.text("stack", self.db, "--end"))

    def test_a_signal_that_is_handled(self):
        self.begin([*self.compile(DEADLOCK, instrument=False), "handle"])
        self.await_deadlock()
        self.end(signal.SIGTERM, 3)
        self.assert_deadlock()

    def test_a_child_that_spins(self):
        (program,) = self.compile(SPIN, instrument=False)
        self.begin(["sh", "-c", f"{program}; exit 4"])

        def spinning():
            return [(row["pid"], row["state"], row["at_line"]) for row in self.ending()
                    if row["function"] == "spin"]

        try:
            self.wait_until(spinning)
            self.assertEqual(spinning(), [(self.pid, "running", 4)])
            self.assertIn(self.pid, [row["holder"] for row in self.ending()])
        finally:
            self.end(signal.SIGTERM, 4)
        self.assertEqual([row["signal"] for row in self.ending() if row["function"] == "spin"],
                         ["SIGTERM"])

    def test_a_static_program_that_spins(self):
        self.begin(self.compile(SPIN, "-static", instrument=False))
        try:
            self.wait_until(lambda: [(row["function"], row["state"]) for row in self.ending()[-2:]]
                            == [("main", "running"), ("spin", "running")])
        finally:
            self.end(signal.SIGTERM, -signal.SIGTERM)

    def test_a_script_has_its_calls_and_its_wait(self):
        self.begin(self.script("""\
            import os, sys
            def fetch(count):
                print(os.getpid(), flush=True)
                os.read(0, count)
            fetch(7)"""), "--args")

        def fetches():
            return [(row["args"], row["at_line"], row["system_call"]) for row in self.ending()
                    if row["function"] == "fetch"]

        self.wait_until(lambda: fetches() == [({"count": 7}, 4, "read")])
        self.await_age()
        self.end(signal.SIGINT, -signal.SIGINT)
        self.assertEqual(fetches(), [({"count": 7}, 4, "read")])
        self.assertIn(b"SIGINT: from pid %d " % os.getpid(), self.process.stderr.read())

    def test_a_call_of_a_library_takes_the_place_of_its_frame(self):
        self.begin(self.script("""\
            import os, sys, threading
            threading.Thread(target=lambda: sys.stdin.read() or os._exit(0)).start()
            print(os.getpid(), flush=True)
            threading.Event().wait()"""))

        def waits():
            return [row["function"] for row in self.ending()
                    if row["tid"] == self.pid and row["system_call"] == "futex"]

        self.wait_until(lambda: "threading.Event.wait" in waits()[:2])
        self.assertRegex(" ".join(waits()), r"^<module> threading.Event.wait (Condition.)?wait$")

    def test_looking_disturbs_no_wait_and_leaves_nothing_in_the_trace(self):
        self.begin(self.compile("""
            #include <stdio.h>
            #include <sys/epoll.h>
            #include <unistd.h>
            int main(void) {
                struct epoll_event event = {EPOLLIN};
                int set = epoll_create1(0);
                epoll_ctl(set, EPOLL_CTL_ADD, 0, &event);
                printf("%d\\n", getpid()); fflush(stdout);
                return epoll_wait(set, &event, 1, 600000) != 1;
            }""", instrument=False))
        self.wait_until(lambda: "epoll_wait" in [row["system_call"] for row in self.ending()])
        self.process.stdin.close()
        self.assertEqual(self.process.wait(), 0)
        self.assertEqual(self.ending(), [])

    def test_waiting_threads_are_sampled_on_request(self):
        self.begin(self.compile(DEADLOCK, instrument=False), "--sample", "100", "--sample-waiting")
        self.wait_until(lambda: {"debit", "credit", "idle"} <= {*self.top(self.db)})
        self.process.stdin.close()
        self.assertEqual(self.process.wait(), 0)
        stacks = self.text("export", self.db, "--to", "folded")
        self.assertRegex(stacks, r"main [^;]*;debit .*;\[wait.*mutex")
        self.assertRegex(stacks, r"idle .*;\[wait.*read")
        threads = self.rows("sql", self.db, "SELECT tid FROM threads")
        self.assertEqual((len(threads), len({row["tid"] for row in threads})), (5, 5))
